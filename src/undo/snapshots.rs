//! Learns what a process changed by looking at the workspace before and after it.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::scan::{Care, LARGEST_FILE_BYTES, Scan, scan};
use crate::platform::Watch;
use crate::protocol::{FileChange, Outcome};
use crate::tools::Env;

/// More files than this are covered all the same, but get no hunks in the journal and no `fsync`.
const MOST_FILES_SHOWN: usize = 200;
const MOST_LINES_SHOWN: usize = 20_000;
const MOST_NAMES_IN_A_NOTE: usize = 5;

/// The latest look at each workspace, which spares the next from reading what has not changed.
#[derive(Clone, Default)]
pub struct Snapshots(Arc<Mutex<Latest>>);

#[derive(Default)]
struct Latest {
    scans: HashMap<Vec<PathBuf>, Arc<Scan>>,
    watch: Option<Watch>,
    /// `None` until this server has first pruned.
    copied_since_pruning: Option<u64>,
}

impl Snapshots {
    /// Awaits `run`, and adds to its outcome what changed meanwhile and what of that undo cannot cover.
    pub async fn around(&self, env: &Env, run: impl Future<Output = Result<Outcome>>) -> Result<Outcome> {
        if env.settings.read_only.is_some() {
            return run.await;
        }
        let snapshots = self.clone();
        let before = env
            .blocking(move |env| snapshots.look(env, Care::Quick))
            .await
            .context("It was not run, as it could not be undone")?;
        let mut outcome = run.await.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")));
        let snapshots = self.clone();
        match env.blocking(move |env| Ok(compare(env, &before, &*snapshots.look(env, Care::Thorough)?))).await {
            Ok((changes, note)) => {
                outcome.changes.extend(changes);
                outcome.notes.extend(note);
            }
            Err(error) => outcome.notes.push(format!("Undo cannot cover this: {error:#}")),
        }
        let (snapshots, env) = (self.clone(), env.clone());
        tokio::task::spawn_blocking(move || snapshots.prune_if_due(&env));
        Ok(outcome)
    }

    fn look(&self, env: &Env, care: Care) -> Result<Arc<Scan>> {
        let latest = &mut *self.0.lock();
        let last = latest.scans.entry(env.settings.roots.clone()).or_default();
        let now = Arc::new(scan(env, last, latest.watch.get_or_insert_default(), care)?);
        *last = now.clone();
        latest.copied_since_pruning = latest.copied_since_pruning.map(|bytes| bytes + now.copied_bytes);
        Ok(now)
    }

    fn prune_if_due(&self, env: &Env) {
        let limit = env.settings.config.undo.history_mib.saturating_mul(1 << 20);
        let mut latest = self.0.lock();
        if latest.copied_since_pruning.is_some_and(|bytes| bytes <= limit / 8) {
            return;
        }
        latest.copied_since_pruning = Some(0);
        let scans: Vec<_> = latest.scans.values().cloned().collect();
        // Not under the lock, so that the next command does not wait. What it copies is the newest, and goes last.
        drop(latest);
        let listings = scans.iter().flat_map(|scan| scan.folders.values());
        let needed =
            listings.flat_map(|listing| listing.files.values()).filter_map(|seen| seen.kept.as_deref()).collect();
        if let Err(error) = env.blobs.prune(limit, &needed) {
            tracing::warn!("could not prune the undo history: {error:#}");
        }
    }
}

fn compare(env: &Env, before: &Scan, after: &Scan) -> (Vec<FileChange>, Option<String>) {
    let is_shared = |folder: &&PathBuf| {
        before.folders.get(*folder).zip(after.folders.get(*folder)).is_some_and(|(was, now)| Arc::ptr_eq(was, now))
    };
    let touched: BTreeSet<_> =
        before.folders.keys().chain(after.folders.keys()).filter(|folder| !is_shared(folder)).collect();
    let (mut changes, mut uncovered) = (Vec::new(), BTreeSet::new());
    for folder in touched {
        let [then, now] = [before, after].map(|scan| scan.folders.get(folder).cloned().unwrap_or_default());
        for name in then.files.keys().chain(now.files.keys()).collect::<BTreeSet<_>>() {
            let (path, was, is) = (folder.join(name), then.files.get(name), now.files.get(name));
            let [old, new] = [was, is].map(|seen| seen.and_then(|seen| seen.kept.as_deref()).map(String::from));
            let same_stamp = was.map(|seen| seen.stamp.digest) == is.map(|seen| seen.stamp.digest);
            // A file that an ignore rule has just begun or ceased to hide was neither deleted nor created.
            let only_rules_changed = was.is_none() && before.ignores(&path) || is.is_none() && after.ignores(&path);
            if same_stamp && old == new || only_rules_changed {
                continue;
            }
            let is_not_kept = [was, is].iter().flatten().any(|seen| seen.kept.is_none());
            if is_not_kept || was.zip(is).is_some_and(|(was, is)| was.mode != is.mode) {
                uncovered.insert(env.jail.name(&path));
            }
            if old != new && !is_not_kept {
                let (name, mode) = (env.jail.name(&path), was.or(is).map(|seen| seen.mode));
                changes.push(FileChange { path, name, before: old, after: new, mode, hunks: vec![] });
            }
        }
        let ignored = then.ignored.keys().chain(now.ignored.keys());
        let ignored = ignored.filter(|name| then.ignored.get(*name) != now.ignored.get(*name));
        uncovered.extend(
            ignored.map(|name| folder.join(name)).filter(|path| !is_cache(path)).map(|path| env.jail.name(&path)),
        );
    }
    add_hunks(env, &mut changes);
    (changes, note(&uncovered))
}

/// Every build and test run writes to one, and a note each time would hide those that matter.
fn is_cache(path: &Path) -> bool {
    path.ends_with("__pycache__") || path.ancestors().take(2).any(|folder| folder.join("CACHEDIR.TAG").exists())
}

fn add_hunks(env: &Env, changes: &mut [FileChange]) {
    let mut room = MOST_LINES_SHOWN;
    for change in changes.iter_mut().take(MOST_FILES_SHOWN) {
        change.before.as_deref().map(|hash| env.blobs.hold(hash));
        let hunks = super::plan::between(&env.blobs, change, &change.before, &change.after).hunks;
        if let Some(left) = room.checked_sub(hunks.iter().map(|hunk| hunk.lines.len()).sum()) {
            (room, change.hunks) = (left, hunks);
        }
    }
}

fn note(uncovered: &BTreeSet<String>) -> Option<String> {
    let mut names = uncovered.iter().take(MOST_NAMES_IN_A_NOTE).cloned().collect::<Vec<_>>().join(", ");
    if uncovered.len() > MOST_NAMES_IN_A_NOTE {
        names += &format!(" and {} more", uncovered.len() - MOST_NAMES_IN_A_NOTE);
    }
    let why = format!("ignored, over {} MiB, a link or a change of mode", LARGEST_FILE_BYTES >> 20);
    (!uncovered.is_empty()).then(|| format!("Undo cannot cover {names} ({why})."))
}
