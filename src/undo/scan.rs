//! One look at every file in the workspace. A folder is listed, and a file copied, only if its stamp is new.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::hash::{DefaultHasher, Hash as _, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, fstat, lstat, open, statat};

use crate::platform::Watch;
use crate::sandbox::Jail;
use crate::store::Blobs;
use crate::tools::Env;

pub const LARGEST_FILE_BYTES: u64 = 8 << 20;
/// The most that one look copies.
const MOST_COPIED_BYTES: u64 = 2 << 30;
/// How much of an ignored folder is looked at to tell whether it changed.
const GLANCE_ENTRIES: usize = 32;
const RULE_FILES: [&str; 2] = [".gitignore", ".ignore"];

/// Its own, so that a command never waits behind indexing.
static THREADS: LazyLock<Result<rayon::ThreadPool, rayon::ThreadPoolBuildError>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().build());

#[derive(Default)]
pub struct Scan {
    /// A listing in which nothing has changed is shared with the look before.
    pub folders: HashMap<PathBuf, Arc<Listing>>,
    pub copied_bytes: u64,
    /// When it began, by the watch's count.
    moment: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Care {
    /// Passes over the folders in which the system saw no write.
    Quick,
    /// Asks about every file, as a command could write where no watch sees it.
    Thorough,
}

#[derive(Default)]
pub struct Listing {
    stamp: Stamp,
    watched_as: Option<i32>,
    pub files: BTreeMap<OsString, Seen>,
    folders: Vec<OsString>,
    /// What the walk leaves out, each with a glance at it.
    pub ignored: BTreeMap<OsString, u64>,
}

#[derive(Clone, PartialEq)]
pub struct Seen {
    pub stamp: Stamp,
    pub mode: u32,
    /// `None` if it is too large, unreadable, or no plain file.
    pub kept: Option<Arc<str>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Stamp {
    pub digest: u64,
    /// Taken long enough after the last change that any other would change it.
    settled: bool,
}

fn digest(found: &Stat) -> u64 {
    let mut hasher = DefaultHasher::new();
    (found.st_ino, found.st_size, found.st_mtime, found.st_ctime, found.st_ctime_nsec).hash(&mut hasher);
    hasher.finish()
}

impl Stamp {
    fn holds_for(self, found: &Stat) -> bool {
        self.settled && self.digest == digest(found)
    }
}

impl Listing {
    /// Whether the folder has the same names, and what is ignored in it looks the same.
    fn holds_for(&self, path: &Path, found: &Stat) -> bool {
        self.stamp.holds_for(found) && self.ignored.iter().all(|(name, was)| glance(&path.join(name)) == *was)
    }

    fn has_same_files(&self, stat: impl Fn(&OsStr) -> Option<Stat>) -> bool {
        self.files.iter().all(|(name, seen)| stat(name).is_some_and(|found| seen.stamp.holds_for(&found)))
    }

    fn has_same_rules(&self, stat: impl Fn(&OsStr) -> Option<Stat>) -> bool {
        let digest_then = |name| self.files.get(name).map(|seen| seen.stamp.digest);
        RULE_FILES.map(OsStr::new).into_iter().all(|name| stat(name).as_ref().map(digest) == digest_then(name))
    }
}

/// For each folder, the names that are not ignored, and whether each is a folder.
type Walked = HashMap<PathBuf, Vec<(OsString, bool)>>;

struct Looker<'a> {
    jail: &'a Jail,
    blobs: &'a Blobs,
    last: &'a Scan,
    watch: &'a Watch,
    care: Care,
    began: jiff::Timestamp,
    copied: AtomicU64,
}

/// Fails if a copy cannot be kept, as on a full disk.
pub fn scan(env: &Env, last: &Scan, watch: &mut Watch, care: Care) -> Result<Scan> {
    let (moment, began) = (watch.catch_up(), jiff::Timestamp::now());
    let looker = Looker { jail: &env.jail, blobs: &env.blobs, last, watch, care, began, copied: 0.into() };
    let folders = THREADS.as_ref()?.install(|| looker.look_into(env.settings.roots.clone(), None))?;
    Ok(Scan { folders: folders.into_iter().collect(), copied_bytes: looker.copied.into_inner(), moment })
}

impl Looker<'_> {
    fn look_into(&self, folders: Vec<PathBuf>, walked: Option<&Walked>) -> Result<Vec<(PathBuf, Arc<Listing>)>> {
        let found = folders.into_par_iter().map(|folder| self.look(folder, walked));
        Ok(found.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The listings of `path` and of all below it. `walked` is given where the last look's names cannot be trusted.
    fn look(&self, path: PathBuf, walked: Option<&Walked>) -> Result<Vec<(PathBuf, Arc<Listing>)>> {
        let last = self.last.folders.get(&path);
        let mut below = None;
        let listing = match last.filter(|last| walked.is_none() && self.is_quiet(&path, last)) {
            Some(last) => last.clone(),
            None => {
                let opened = open(&path, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
                let Ok((found, folder)) = opened.and_then(|it| Ok((fstat(&it)?, it))) else { return Ok(vec![]) };
                let stat = |name: &OsStr| statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok();
                match (walked, last) {
                    (Some(walked), _) => self.list(&path, &found, walked, stat)?,
                    (_, Some(last)) if last.holds_for(&path, &found) && last.has_same_files(stat) => last.clone(),
                    (_, Some(last)) if last.has_same_rules(stat) => {
                        self.list(&path, &found, &self.walk(&path, Some(1)), stat)?
                    }
                    _ => self.list(&path, &found, below.insert(self.walk(&path, None)), stat)?,
                }
            }
        };
        let inner = listing.folders.iter().map(|name| path.join(name)).collect();
        let mut listings = self.look_into(inner, walked.or(below.as_ref()))?;
        listings.push((path, listing));
        Ok(listings)
    }

    fn is_quiet(&self, path: &Path, last: &Listing) -> bool {
        self.care == Care::Quick
            && last.watched_as.is_some_and(|folder| self.watch.is_quiet_since(folder, self.last.moment))
            && lstat(path).is_ok_and(|found| last.holds_for(path, &found))
    }

    fn walk(&self, folder: &Path, depth: Option<usize>) -> Walked {
        let mut walked = Walked::new();
        for entry in self.jail.walk(folder).max_depth(depth).build().flatten().filter(|entry| entry.depth() > 0) {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            let parent = entry.path().parent().unwrap_or(folder).to_owned();
            walked.entry(parent).or_default().push((entry.file_name().into(), is_folder));
        }
        walked
    }

    fn list(
        &self,
        path: &Path,
        found: &Stat,
        walked: &Walked,
        stat: impl Fn(&OsStr) -> Option<Stat>,
    ) -> Result<Arc<Listing>> {
        let mut listing = Listing { stamp: self.stamp(found), watched_as: self.watch.add(path), ..Listing::default() };
        let device = found.st_dev;
        let last = self.last.folders.get(path);
        for (name, is_folder) in walked.get(path).into_iter().flatten() {
            if *is_folder {
                listing.folders.push(name.clone());
            } else if let Some(found) = stat(name) {
                // It can be written under another name, where this folder's watch would not see it.
                listing.watched_as.take_if(|_| found.st_nlink > 1 || found.st_dev != device);
                let known = last.and_then(|last| last.files.get(name)).filter(|seen| seen.stamp.holds_for(&found));
                let seen = known.map_or_else(|| self.keep(&path.join(name), &found), |seen| Ok(seen.clone()))?;
                listing.files.insert(name.clone(), seen);
            }
        }
        listing.folders.sort();
        for name in path.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()) {
            if name != ".git" && !listing.files.contains_key(&name) && listing.folders.binary_search(&name).is_err() {
                listing.ignored.insert(name.clone(), glance(&path.join(name)));
            }
        }
        Ok(listing.into())
    }

    fn stamp(&self, found: &Stat) -> Stamp {
        // A file system without fractions of a second may tick as slowly as every two.
        let tick_ms = if found.st_ctime_nsec == 0 { 2000 } else { 20 };
        let changed_ms = i128::from(found.st_ctime) * 1000 + i128::from(found.st_ctime_nsec) / 1_000_000;
        Stamp { digest: digest(found), settled: changed_ms + tick_ms < self.began.as_millisecond().into() }
    }

    fn keep(&self, path: &Path, found: &Stat) -> Result<Seen> {
        let bytes = found.st_size.unsigned_abs();
        let fits = FileType::from_raw_mode(found.st_mode).is_file()
            && bytes <= LARGEST_FILE_BYTES
            && self.copied.fetch_add(bytes, Ordering::Relaxed) <= MOST_COPIED_BYTES;
        let content = fits.then(|| self.jail.read(path).ok()?).flatten();
        let kept = content.map(|content| self.blobs.put_unsynced(&content.bytes)).transpose()?;
        Ok(Seen {
            stamp: self.stamp(found),
            mode: (Mode::from_raw_mode(found.st_mode).bits() & 0o777) as _,
            kept: kept.map(Arc::from),
        })
    }
}

fn glance(path: &Path) -> u64 {
    let (mut waiting, mut looked, mut sum) = (VecDeque::from([path.to_owned()]), 0, 0u64);
    while let Some(path) = waiting.pop_front() {
        let Ok(found) = lstat(&path) else { continue };
        sum = sum.wrapping_add(digest(&found));
        looked += 1;
        let room = GLANCE_ENTRIES.saturating_sub(looked + waiting.len());
        if FileType::from_raw_mode(found.st_mode).is_dir() && room > 0 {
            waiting.extend(path.read_dir().into_iter().flatten().flatten().take(room).map(|entry| entry.path()));
        }
    }
    sum
}

impl Scan {
    /// Whether the path, or a folder above it, was left out.
    pub fn ignores(&self, path: &Path) -> bool {
        let mut places = path.ancestors().filter_map(|above| above.parent().zip(above.file_name()));
        places.any(|(folder, name)| self.folders.get(folder).is_some_and(|listing| listing.ignored.contains_key(name)))
    }
}
