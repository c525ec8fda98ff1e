//! The only way in which tools write: every new content is on disk before the first takes a file's place.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Access, Folder, Jail};

/// Past this many files, syncing their whole file system is quicker than syncing each.
const MOST_SYNCED_SINGLY: usize = 64;
const DRAFT_NAME: (&str, &str) = (".assent-", ".tmp");

/// What a file is to become. With no bytes it is removed; `mode` counts only for a file that is created.
pub struct Replacement<'a> {
    pub path: &'a Path,
    pub bytes: Option<&'a [u8]>,
    pub mode: Option<u32>,
}

/// New content beside its file. It holds nothing open, as there may be more of them than a process has descriptors.
struct Draft<'a> {
    jail: &'a Jail,
    file: &'a Path,
    /// `None` for a file that is to be removed, and once it is in place.
    name: Option<String>,
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if let Some(name) = &self.name {
            self.jail.parent(self.file, false).and_then(|(folder, _)| folder.remove_file(name.as_ref())).ok();
        }
    }
}

impl Jail {
    pub fn replace(&self, files: &[Replacement]) -> Result<()> {
        files.iter().try_for_each(|file| self.admit(file.path, Access::Write))?;
        let new_folders = files.iter().flat_map(|file| file.path.ancestors().skip(1).take_while(|up| !up.exists()));
        let new_folders: BTreeSet<_> = new_folders.collect();
        self.draft_and_commit(files, &new_folders).inspect_err(|_| {
            for folder in new_folders.iter().rev() {
                self.parent(folder, false).and_then(|(parent, name)| parent.remove_empty_folder(name)).ok();
            }
        })
    }

    fn draft_and_commit(&self, files: &[Replacement], new_folders: &BTreeSet<&Path>) -> Result<()> {
        let failed = |path: &Path| format!("Cannot write {}", self.name(path));
        let singly = files.len() <= MOST_SYNCED_SINGLY;
        let drafts = files.iter().map(|file| self.draft(file, singly).with_context(|| failed(file.path)));
        let drafts = drafts.collect::<Result<Vec<_>>>()?;

        let entries = files.iter().map(|file| file.path).chain(new_folders.iter().copied());
        let folders: BTreeSet<_> = entries.filter_map(Path::parent).collect();
        let sync_folders = || {
            let mut file_systems = BTreeSet::new();
            let mut sync = |folder: Folder| match singly {
                true => folder.sync(),
                false if file_systems.insert(folder.device()?) => folder.sync_file_system(),
                false => Ok(()),
            };
            folders.iter().try_for_each(|path| self.folder(path).and_then(&mut sync).with_context(|| failed(path)))
        };
        if !singly {
            sync_folders()?;
        }
        for mut draft in drafts {
            let done = self.parent(draft.file, false).and_then(|(folder, name)| match &draft.name {
                Some(content) => folder.rename(content.as_ref(), name),
                None => folder.remove_file(name),
            });
            done.with_context(|| failed(draft.file))?;
            draft.name = None;
        }
        sync_folders()
    }

    fn draft<'a>(&'a self, file: &Replacement<'a>, sync: bool) -> io::Result<Draft<'a>> {
        let mut draft = Draft { jail: self, file: file.path, name: None };
        if let Some(bytes) = file.bytes {
            let name = draft.name.insert(format!("{}{}{}", DRAFT_NAME.0, uuid::Uuid::new_v4().simple(), DRAFT_NAME.1));
            let (folder, like) = self.parent(file.path, true)?;
            let written = folder.create_like(name.as_ref(), like, bytes, file.mode)?;
            if sync {
                written.sync_all()?;
            }
        }
        Ok(draft)
    }

    /// Removes the drafts that a crash left in `folder`.
    pub fn remove_drafts(&self, folder: &Path) -> io::Result<()> {
        let is_draft = |name: &OsStr| {
            let id = name.to_str().and_then(|name| name.strip_prefix(DRAFT_NAME.0)?.strip_suffix(DRAFT_NAME.1));
            id.is_some_and(|id| uuid::Uuid::try_parse(id).is_ok())
        };
        let (opened, names) = (self.folder(folder)?, folder.read_dir()?.flatten().map(|entry| entry.file_name()));
        names.filter(|name| is_draft(name)).try_for_each(|name| opened.remove_file(&name))
    }
}
