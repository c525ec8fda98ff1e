//! Reset, backup, restore and salvage. They need the store to themselves, so they run while no server does.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{Store, audit, folder};
use crate::config::{Config, Paths, create_private_dir, read_yaml};

/// Empties the store but for the audit log's anchor, so that a reset cannot hide a cut log.
pub fn reset(paths: &Paths) -> Result<()> {
    let (_, former) = rebuild(paths, &paths.store(), |tree| tree == audit::TREE.as_bytes())?;
    std::fs::remove_dir_all(paths.store().join(BLOBS)).ok();
    Ok(std::fs::remove_dir_all(former)?)
}

/// How many records were copied.
pub fn back_up(paths: &Paths, to: &Path) -> Result<usize> {
    ensure!(to.read_dir().into_iter().flatten().next().is_none(), "{} is not empty. Name a new folder", to.display());
    let store = Store::open(&paths.store())?;
    create_private_dir(to)?;
    let copy = Store::open(&to.join("store"))?;
    let records = copy_records(&store.db, &copy, |_| true)?;
    copy_missing(&paths.store().join(BLOBS), &to.join("store").join(BLOBS))?;
    copy_missing(&audit_folder(paths)?, &to.join("audit"))?;
    Ok(records)
}

/// Where the former store went. Audit files are only ever added: one that is there may be longer than its copy.
pub fn restore(paths: &Paths, from: &Path) -> Result<PathBuf> {
    let source = from.join("store");
    ensure!(source.join("format").is_file(), "{} is not a backup that `assent db backup` made", from.display());
    drop(Store::open(&source)?);
    let (_, former) = rebuild(paths, &source, |_| true)?;
    copy_missing(&source.join(BLOBS), &paths.store().join(BLOBS))?;
    copy_missing(&from.join("audit"), &audit_folder(paths)?)?;
    Ok(former)
}

/// How many records were saved, and where the former store went.
pub fn salvage(paths: &Paths) -> Result<(usize, PathBuf)> {
    rebuild(paths, &paths.store(), |_| true)
}

const BLOBS: &str = "blobs";

/// Replaces the store's records with those that can be read in the `wanted` trees of the store at `source`.
fn rebuild(paths: &Paths, source: &Path, wanted: impl Fn(&[u8]) -> bool) -> Result<(usize, PathBuf)> {
    let _lock = folder::claim(&paths.store())?;
    let work = tempfile::tempdir_in(&paths.data)?;
    // sled repairs by cutting, so it gets a copy. A snapshot is only a shortcut, and a damaged one stops it.
    let scratch = work.path().join("old");
    copy_missing(&source.join("sled"), &scratch)?;
    let without_snapshots = || {
        let files = scratch.read_dir()?.flatten();
        let mut shortcuts = files
            .filter(|file| ["snap.", "conf"].iter().any(|name| file.file_name().to_string_lossy().starts_with(name)));
        shortcuts.try_for_each(|file| std::fs::remove_file(file.path()))?;
        sled::open(&scratch)
    };
    let new = Store::open(&work.path().join("new"))?;
    let old = sled::open(&scratch).or_else(|_| without_snapshots());
    let records = old.map_or(Ok(0), |old| copy_records(&old, &new, wanted))?;
    drop(new);

    let former = paths.data.join(format!("store-before-{}", jiff::ZonedDateTime::now().strftime("%Y%m%d-%H%M%S%.3f")));
    let live = paths.store().join("sled");
    std::fs::create_dir_all(&live)?;
    std::fs::rename(&live, &former)?;
    std::fs::rename(work.path().join("new/sled"), live)?;
    Ok((records, former))
}

/// Reads each tree from both ends, so that one damaged page loses only what lies in it.
fn copy_records(from: &sled::Db, to: &Store, wanted: impl Fn(&[u8]) -> bool) -> Result<usize> {
    let mut records = 0;
    for name in from.tree_names().into_iter().filter(|name| wanted(name)) {
        let Ok(source) = from.open_tree(&name) else { continue };
        let target = to.db.open_tree(&name)?;
        let forward = source.iter().map_while(Result::ok);
        let backward = source.iter().rev().map_while(Result::ok);
        for (key, value) in forward.chain(backward) {
            if target.insert(key, value)?.is_some() {
                break;
            }
            records += 1;
        }
    }
    to.sync()?;
    Ok(records)
}

fn audit_folder(paths: &Paths) -> Result<PathBuf> {
    Ok(read_yaml::<Config>(&paths.config_file())?.audit.folder(paths))
}

fn copy_missing(from: &Path, to: &Path) -> Result<()> {
    create_private_dir(to)?;
    for entry in from.read_dir().into_iter().flatten() {
        let (source, target) = entry.map(|entry| (entry.path(), to.join(entry.file_name())))?;
        if source.is_dir() {
            copy_missing(&source, &target)?;
        } else if !target.exists() {
            std::fs::copy(&source, &target).with_context(|| format!("Cannot copy {}", source.display()))?;
        }
    }
    Ok(())
}
