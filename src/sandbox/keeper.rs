//! Puts back what a back end could not protect: git's control files, `.assent/` and secret files.
//!
//! What the command left in their place is set aside, in case it was the user's own work.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cap_std::fs::{Dir, Permissions, PermissionsExt};

use super::supervisor::Plan;
use super::{Backend, git};
use crate::files::MAX_FILE_BYTES;

#[derive(Debug, Clone, PartialEq)]
enum Kept {
    Absent,
    File(Vec<u8>, u32),
    Link(PathBuf),
    Folder(BTreeMap<OsString, Kept>, u32),
    /// A socket, a pipe, or a file that is too large or cannot be read.
    Other,
}

pub(super) struct Keeper<'a> {
    plan: &'a Plan,
    watched: Vec<(&'a Path, Kept)>,
}

/// A writable folder. Nothing done through it can lead outside it, whatever links the command left.
struct Area {
    dir: Dir,
    aside: PathBuf,
}

impl<'a> Keeper<'a> {
    pub fn new(plan: &'a Plan) -> Result<Self> {
        let guarded = plan.backend.as_ref().is_some_and(Backend::guards_inside);
        let secrets = plan.reach.secrets.iter().filter(|_| !guarded && !plan.long_lived);
        let mut keeper = Self { plan, watched: Vec::new() };
        for path in plan.reach.protected.iter().chain(secrets).filter(|_| !plan.unsandboxed) {
            // Nothing can be mounted on a link, or on what is not there.
            let is_mounted = guarded && path.symlink_metadata().is_ok_and(|found| !found.is_symlink());
            if let Some((area, inside)) = keeper.area(path).filter(|_| !is_mounted) {
                let area = area.with_context(|| format!("Cannot keep a copy of {}", path.display()))?;
                keeper.watched.push((path, area.read(inside)));
            }
        }
        Ok(keeper)
    }

    fn area<'p>(&self, path: &'p Path) -> Option<(io::Result<Area>, &'p Path)> {
        let top = self.plan.reach.area_of(path)?;
        let aside = self.plan.reach.private.join("set-aside").join(format!(
            "{}-{}",
            jiff::Timestamp::now().as_second(),
            std::process::id()
        ));
        let area = Dir::open_ambient_dir(top, cap_std::ambient_authority()).map(|dir| Area { dir, aside });
        Some((area, path.strip_prefix(top).ok()?))
    }

    /// Says what it did.
    pub fn put_back(&self) -> Vec<String> {
        let watched = self.watched.iter().map(|(path, kept)| (path.to_path_buf(), Some(kept)));
        let new =
            self.plan.reach.without_git.iter().filter(|_| !self.plan.unsandboxed).map(|root| (root.join(".git"), None));
        let note = |(path, kept): (PathBuf, Option<&Kept>)| {
            let (area, inside) = self.area(&path)?;
            let changed = area.and_then(|area| {
                let changed = match kept {
                    Some(kept) => area.put_back(inside, kept, self.plan.long_lived)?,
                    None => area.tame_new_repository(inside)?,
                };
                Ok(changed.then_some(area.aside))
            });
            Some(match changed.transpose()? {
                Ok(aside) if aside.exists() => format!(
                    "Commands may not change {}, so it was put back. The changed version is in {}.",
                    inside.display(),
                    aside.display()
                ),
                Ok(_) => format!("Commands may not change {}, so it was put back.", inside.display()),
                Err(error) => {
                    format!("{} may have been changed, and could not be put back: {error}. Check it.", inside.display())
                }
            })
        };
        watched.chain(new).filter_map(note).collect()
    }
}

impl Area {
    fn read(&self, path: &Path) -> Kept {
        let Ok(found) = self.dir.symlink_metadata(path) else { return Kept::Absent };
        let mode = found.permissions().mode() & 0o7777;
        let kept = if found.is_symlink() {
            self.dir.read_link_contents(path).map(Kept::Link)
        } else if found.is_dir() {
            let read = |name: OsString| (name.clone(), self.read(&path.join(name)));
            self.names(path).map(|names| Kept::Folder(names.into_iter().map(read).collect(), mode))
        } else if found.is_file() && found.len() <= MAX_FILE_BYTES {
            self.dir.read(path).map(|bytes| Kept::File(bytes, mode))
        } else {
            Ok(Kept::Other)
        };
        kept.unwrap_or(Kept::Other)
    }

    fn names(&self, folder: &Path) -> io::Result<BTreeSet<OsString>> {
        self.dir.read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.dir.set_permissions(path, Permissions::from_mode(mode))
    }

    /// Whether `path` is a folder. If so, it is made usable, since locking it would be a way to keep what is in it.
    fn enter(&self, path: &Path) -> io::Result<bool> {
        let Some(found) = self.dir.symlink_metadata(path).ok().filter(|found| found.is_dir()) else { return Ok(false) };
        let mode = found.permissions().mode() & 0o7777;
        if mode & 0o700 != 0o700 {
            self.set_mode(path, mode | 0o700)?;
        }
        Ok(true)
    }

    /// Whether anything had to be done.
    fn put_back(&self, path: &Path, kept: &Kept, long_lived: bool) -> io::Result<bool> {
        let above: Vec<_> = path.ancestors().skip(1).filter(|up| up.parent().is_some()).collect();
        for folder in above.into_iter().rev() {
            if !self.enter(folder)? {
                // Swapped for a link or a pointer, which must go; or removed whole, which leaves nothing to guard.
                return self.restore(folder, &Kept::Absent);
            }
        }
        // While a server runs, the user may well add a remote or push a new branch.
        if let (Kept::File(old, _), Kept::File(new, _), true) =
            (kept, self.read(path), long_lived && path.ends_with("config"))
            && git::harmless_part(&String::from_utf8_lossy(&new), &String::from_utf8_lossy(old)).as_bytes() == new
        {
            return Ok(false);
        }
        self.restore(path, kept)
    }

    /// `git init` is ordinary work, but what it leaves must not run anything.
    fn tame_new_repository(&self, dot_git: &Path) -> io::Result<bool> {
        if !self.enter(dot_git)? {
            return self.restore(dot_git, &Kept::Absent);
        }
        let mut changed = false;
        for name in git::CONTROLS {
            let path = dot_git.join(name);
            let tame = match (*name, self.read(&path)) {
                ("config", Kept::File(bytes, mode)) => {
                    Kept::File(git::harmless_part(&String::from_utf8_lossy(&bytes), "").into(), mode)
                }
                ("hooks", Kept::Folder(mut hooks, mode)) => {
                    hooks.retain(|name, _| name.as_encoded_bytes().ends_with(b".sample"));
                    Kept::Folder(hooks, mode)
                }
                _ => Kept::Absent,
            };
            changed |= self.restore(&path, &tame)?;
        }
        Ok(changed)
    }

    fn restore(&self, path: &Path, kept: &Kept) -> io::Result<bool> {
        let now = self.read(path);
        if now == *kept || *kept == Kept::Other {
            return Ok(false);
        }
        let (is_folder, none) = (self.enter(path)?, BTreeMap::new());
        let children = if let Kept::Folder(children, _) = kept { children } else { &none };
        if !is_folder && now != Kept::Absent {
            if let Kept::File(bytes, _) = now {
                crate::files::replace(&self.aside.join(path), &bytes).map_err(io::Error::other)?;
            }
            self.dir.remove_file(path)?;
        }
        if !is_folder && matches!(kept, Kept::Folder(..)) {
            self.dir.create_dir(path)?;
        }
        let mut names = if is_folder { self.names(path)? } else { BTreeSet::new() };
        names.extend(children.keys().cloned());
        for name in names {
            self.restore(&path.join(&name), children.get(&name).unwrap_or(&Kept::Absent))?;
        }
        if is_folder && !matches!(kept, Kept::Folder(..)) {
            self.dir.remove_dir(path)?;
        }
        match kept {
            Kept::File(bytes, mode) => self.dir.write(path, bytes).and_then(|()| self.set_mode(path, *mode))?,
            Kept::Link(target) => self.dir.symlink_contents(target, path)?,
            Kept::Folder(_, mode) => self.set_mode(path, *mode)?,
            Kept::Absent | Kept::Other => {}
        }
        Ok(true)
    }
}
