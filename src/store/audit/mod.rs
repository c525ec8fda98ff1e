//! The audit log: JSON lines chained by SHA-256, whose head is anchored in the store.

mod chain;
mod derive;
mod query;

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::chain::Head;
pub use self::{chain::verify_copy, derive::lines_for};
use super::Store;
use crate::config::create_private_dir;
use crate::protocol::{AuditLine, ChainState};

const ROTATE_AT_BYTES: u64 = 16 << 20;
pub(super) const TREE: &str = "audit";
const ANCHOR_KEY: &str = "anchor";

pub struct AuditLog {
    anchors: super::Tree,
    usual_folder: PathBuf,
    folder: PathBuf,
    rotate_at: u64,
    writer: Mutex<Writer>,
}

struct Writer {
    anchor: Anchor,
    file: Option<File>,
}

/// The last line that the store knows of, and where it ends.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Anchor {
    head: Head,
    file_name: String,
    file_bytes: u64,
    /// Every `audit.path` ever used, so that a change of it does not break the chain.
    folders: Vec<PathBuf>,
}

impl AuditLog {
    pub fn open(store: &Store, usual_folder: PathBuf, configured: Option<PathBuf>) -> Result<Self> {
        let anchors = store.tree(TREE)?;
        let stored = anchors.get(ANCHOR_KEY)?.map(|value| serde_json::from_slice(&value)).transpose()?;
        let mut anchor: Anchor = stored.unwrap_or_default();
        anchor.folders.extend(configured.clone().filter(|folder| !anchor.folders.contains(folder)));
        let folder = configured.unwrap_or_else(|| usual_folder.clone());
        let writer = Mutex::new(Writer { anchor, file: None });
        let log = Self { anchors, usual_folder, folder, rotate_at: ROTATE_AT_BYTES, writer };
        log.adopt_unanchored().context("Cannot open the audit log")?;
        Ok(log)
    }

    /// Takes in the lines that a crash left appended but not anchored, and cuts off half a line.
    fn adopt_unanchored(&self) -> Result<()> {
        let anchor = &mut self.writer.lock().anchor;
        for path in self.files(anchor) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if name < anchor.file_name {
                continue;
            }
            let start = if name == anchor.file_name { anchor.file_bytes } else { 0 };
            let mut file = File::open(&path)?;
            let mut tail = Vec::new();
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut tail)?;
            let mut end = start;
            for line in tail.split_inclusive(|&byte| byte == b'\n') {
                if !line.ends_with(b"\n") {
                    File::options().write(true).open(&path)?.set_len(end)?;
                } else if anchor.head.advance(line).is_ok() {
                    end += line.len() as u64;
                    (anchor.file_name, anchor.file_bytes) = (name.clone(), end);
                } else {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Chains the lines, appends them and anchors the last.
    pub fn append(&self, lines: &mut [AuditLine]) -> Result<()> {
        let mut writer = self.writer.lock();
        let appended = self.append_with(&mut writer, lines);
        appended.with_context(|| {
            format!("Cannot write the audit log in {}, so nothing more is done", self.folder.display())
        })
    }

    fn append_with(&self, writer: &mut Writer, lines: &mut [AuditLine]) -> Result<()> {
        let mut anchor = writer.anchor.clone();
        // A file that is not as it was left is evidence: go on in a new one.
        let as_left =
            self.folder.join(&anchor.file_name).metadata().is_ok_and(|found| found.len() == anchor.file_bytes);
        if anchor.file_name.is_empty() || !as_left || anchor.file_bytes >= self.rotate_at {
            self.sync_with(writer)?;
            create_private_dir(&self.folder)?;
            (anchor.file_name, anchor.file_bytes) = (format!("{:012}.jsonl", anchor.head.entries + 1), 0);
        }
        let mut bytes = Vec::new();
        for line in lines {
            bytes.extend(anchor.head.seal(line)?);
        }
        let file = File::options().create(true).append(true).mode(0o600).open(self.folder.join(&anchor.file_name))?;
        let file = writer.file.insert(file);
        let start = file.metadata()?.len();
        if let Err(error) = file.write_all(&bytes) {
            file.set_len(start)?;
            return Err(error.into());
        }
        anchor.file_bytes = start + bytes.len() as u64;
        writer.anchor = anchor;
        let anchor = serde_json::to_vec(&writer.anchor)?;
        self.anchors.write(|tree| tree.insert(ANCHOR_KEY, anchor).map(drop))
    }

    /// Makes the lines so far survive a loss of power. Call it before their anchor is flushed.
    pub fn sync(&self) -> Result<()> {
        self.sync_with(&mut self.writer.lock())
    }

    fn sync_with(&self, writer: &mut Writer) -> Result<()> {
        if let Some(file) = writer.file.take() {
            file.sync_data()?;
            File::open(&self.folder)?.sync_all()?;
        }
        Ok(())
    }

    pub fn entries(&self) -> u64 {
        self.writer.lock().anchor.head.entries
    }

    pub fn verify(&self) -> Result<ChainState> {
        let (anchor, files) = {
            let writer = self.writer.lock();
            let sized = self.files(&writer.anchor).into_iter().map(|path| Ok((path.metadata()?.len(), path)));
            (writer.anchor.head.clone(), sized.collect::<Result<Vec<_>>>()?)
        };
        chain::verify_anchored(&files, &anchor)
    }

    /// In the order of the chain.
    fn files(&self, anchor: &Anchor) -> Vec<PathBuf> {
        let others = anchor.folders.iter().filter(|folder| **folder != self.usual_folder);
        let entries = others.chain([&self.usual_folder]).flat_map(|folder| folder.read_dir()).flatten().flatten();
        let is_ours = |name: &str| name.strip_suffix(".jsonl").is_some_and(|stem| stem.parse::<u64>().is_ok());
        let ours = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_ours));
        let mut files: Vec<_> = ours.map(|entry| entry.path()).collect();
        files.sort_by(|one, other| one.file_name().cmp(&other.file_name()));
        files
    }
}

#[cfg(test)]
mod tests;
