//! File contents by their SHA-256: both sides of every change, for review and undo.
//!
//! They are plain files because sled rewrites a large value whenever its neighbours change.

use std::collections::HashSet;
use std::fs::{File, Metadata};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::protocol::Hash;

pub fn hash(bytes: &[u8]) -> Hash {
    hex::encode(Sha256::digest(bytes))
}

#[derive(Clone)]
pub struct Blobs {
    pub(super) folder: PathBuf,
}

impl Blobs {
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Keeps the bytes so that they survive a loss of power.
    pub fn put(&self, bytes: &[u8]) -> Result<Hash> {
        let hash = self.put_unsynced(bytes)?;
        self.hold(&hash)?;
        Ok(hash)
    }

    pub fn put_unsynced(&self, bytes: &[u8]) -> Result<Hash> {
        let hash = hash(bytes);
        let path = self.path(&hash)?;
        let write = || -> Result<()> {
            let folder = path.parent().context("it has no folder")?;
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(bytes)?;
            draft.persist(&path)?;
            Ok(())
        };
        if !path.metadata().is_ok_and(|found| found.len() == bytes.len() as u64) {
            write().with_context(|| format!("Cannot keep a copy for undo in {}", self.folder.display()))?;
        }
        Ok(hash)
    }

    /// Syncs a blob and marks it as just used, so that it is the last to be pruned.
    pub fn hold(&self, hash: &str) -> Result<()> {
        let file = File::open(self.path(hash)?)?;
        file.set_modified(SystemTime::now())?;
        Ok(file.sync_all()?)
    }

    pub fn get(&self, wanted: &str) -> Result<Vec<u8>> {
        let bytes = crate::files::read(&self.path(wanted)?)?.context("That version of the file is no longer kept")?;
        ensure!(hash(&bytes) == wanted, "The kept copy of that file is damaged");
        Ok(bytes)
    }

    /// One side of a change, which is `None` where there is no file.
    pub fn get_side(&self, hash: &Option<Hash>) -> Result<Option<Vec<u8>>> {
        hash.as_deref().map(|hash| self.get(hash)).transpose()
    }

    pub fn bytes(&self) -> u64 {
        self.all().map(|(_, found)| found.len()).sum()
    }

    /// Removes the longest unused until those that are not `needed` take at most `limit` bytes.
    pub fn prune(&self, limit: u64, needed: &HashSet<&str>) -> Result<()> {
        let is_spare = |path: &PathBuf| !path.file_name().is_some_and(|name| needed.contains(&*name.to_string_lossy()));
        let mut spare: Vec<_> = self.all().filter(|(path, _)| is_spare(path)).collect();
        spare.sort_by_key(|(_, found)| std::cmp::Reverse(found.modified().ok()));
        let mut kept = 0;
        for (path, found) in spare {
            kept += found.len();
            if kept > limit {
                std::fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn all(&self) -> impl Iterator<Item = (PathBuf, Metadata)> {
        let folders = self.folder.read_dir().into_iter().flatten().flatten();
        let files = folders.flat_map(|folder| folder.path().read_dir()).flatten().flatten();
        files.filter_map(|file| Some((file.path(), file.metadata().ok()?)))
    }

    fn path(&self, hash: &str) -> Result<PathBuf> {
        ensure!(hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()), "{hash:?} is not a SHA-256");
        Ok(self.folder.join(&hash[..2]).join(hash))
    }
}
