//! File operations that follow no link, so that one swapped in after a check leads nowhere.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use cap_std::fs::Dir;
use rustix::fs::{Mode, OFlags, openat};

/// An open folder.
pub struct Folder(Dir);

impl Folder {
    /// Opens `root/inside` one step at a time; with `create`, makes the steps that are missing.
    pub(super) fn open(root: &Path, inside: &Path, create: bool) -> io::Result<Self> {
        let mut folder = Self(Dir::open_ambient_dir(root, cap_std::ambient_authority())?);
        for step in inside {
            if create && folder.0.symlink_metadata(step).is_err() {
                folder.0.create_dir(step)?;
            }
            folder = Self(Dir::from_std_file(folder.entry(step, OFlags::DIRECTORY)?));
        }
        Ok(folder)
    }

    fn entry(&self, name: &OsStr, flags: OFlags) -> io::Result<File> {
        Ok(openat(&self.0, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::from_raw_mode(0o666))?.into())
    }

    /// Opens an ordinary file to read. A pipe or a device is refused without waiting on it.
    pub fn file(&self, name: &OsStr) -> io::Result<File> {
        let file = self.entry(name, OFlags::NONBLOCK)?;
        match file.metadata()?.file_type() {
            kind if kind.is_file() => Ok(file),
            kind if kind.is_dir() => Err(io::Error::new(ErrorKind::IsADirectory, "it is a folder")),
            _ => Err(io::Error::other("it is not an ordinary file")),
        }
    }

    /// Makes the file `name` with the mode and owner of the file `like`, or with `mode` if there is none.
    pub(super) fn create_like(&self, name: &OsStr, like: &OsStr, bytes: &[u8], mode: Option<u32>) -> io::Result<File> {
        let old = self.file(like).and_then(|file| file.metadata()).ok();
        let mut file = self.entry(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
        if let Some(old) = &old {
            // Only root may give a file away; anyone else can at most keep its group.
            fchown(&file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&file, None, Some(old.gid()))).ok();
        }
        if let Some(mode) = old.map(|old| old.mode()).or(mode) {
            file.set_permissions(Permissions::from_mode(mode & 0o7777))?;
        }
        file.write_all(bytes)?;
        Ok(file)
    }

    pub(super) fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        self.0.rename(from, &self.0, to)
    }

    pub(super) fn remove_file(&self, name: &OsStr) -> io::Result<()> {
        self.0.remove_file(name)
    }

    pub(super) fn remove_empty_folder(&self, name: &OsStr) -> io::Result<()> {
        self.0.remove_dir(name)
    }

    pub(super) fn device(&self) -> io::Result<u64> {
        Ok(self.itself()?.metadata()?.dev())
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        self.itself()?.sync_all()
    }

    pub(super) fn sync_file_system(&self) -> io::Result<()> {
        crate::platform::sync_file_system(&self.itself()?)
    }

    /// The handle that it is kept by may only be a path, which cannot be synced.
    fn itself(&self) -> io::Result<File> {
        self.entry(".".as_ref(), OFlags::DIRECTORY)
    }
}
