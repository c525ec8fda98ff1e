//! Reads whole files up to a limit, and writes them so that a crash leaves the old content or the new, never a part.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// No file is read whole or changed beyond this.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// The file is its owner's alone. A link to it, as dotfile managers make, stays a link.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        let folder = target.parent().context("it has no folder")?;
        crate::config::create_private_dir(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(bytes)?;
        draft.as_file().sync_data()?;
        draft.persist(&target)?;
        Ok(std::fs::File::open(folder)?.sync_all()?)
    };
    write().with_context(|| format!("Cannot write {}", path.display()))
}

pub fn read_whole(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(std::io::Error::other(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match read_whole(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("Cannot read {}", path.display())),
    }
}

/// In hex, of a file that may be too large to hold.
pub fn sha256(path: &Path) -> Result<String> {
    let (mut file, mut hasher, mut block) = (std::fs::File::open(path)?, Sha256::new(), vec![0; 1 << 20]);
    while let count @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..count]);
    }
    Ok(hex::encode(hasher.finalize()))
}
