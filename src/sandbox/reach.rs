//! Works out what one process may reach, in terms that every back end can use.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::git::{self, Repository};
use super::scan::{Kind, scan};
use super::{Jail, Launch, environment, resolve_links};
use crate::config::{Settings, create_private_dir};

/// How long something stays in the private temporary folder.
const TEMP_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Where two paths hold a file, the deeper one decides.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Reach {
    /// These exist, and may be links. The rest have their links resolved.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// What exists inside the above, and is to be out of reach all the same.
    pub hidden: Vec<PathBuf>,
    /// What is not to be changed or made inside the writable.
    pub protected: Vec<PathBuf>,
    /// Credentials in the workspace, whose values are masked in output.
    pub secrets: Vec<PathBuf>,
    /// Roots that hold no repository yet.
    pub without_git: Vec<PathBuf>,
    /// Holds this workspace's `tmp` and `cache`, which are writable too, and what was set aside.
    pub private: PathBuf,
    pub network: bool,
}

impl Reach {
    pub fn new(settings: &Settings, jail: &Jail, launch: &Launch) -> Result<Self> {
        let existing =
            |paths: &[PathBuf]| paths.iter().filter_map(|path| settings.expand(path).canonicalize().ok()).collect();
        let (granted, mut read): (Vec<_>, Vec<_>) = (existing(&launch.grant.write), existing(&launch.grant.read));
        // A workspace that is too wide to change, such as the home folder, is too wide to show.
        let mut write = if settings.read_only.is_some() { Vec::new() } else { settings.roots.clone() };
        // Git takes a file that it cannot see for a deleted one, so it sees the whole work tree.
        let top = git::top_of(&settings.workspace, settings.home().as_deref())
            .filter(|_| launch.runs_git && settings.read_only.is_none());
        read.extend(top.map(Path::to_owned));
        let finds: Vec<_> =
            outermost([&read[..], &write, &granted].concat()).iter().flat_map(|folder| scan(folder)).collect();
        write.extend(top.into_iter().flat_map(git::own_folders).chain(existing(&settings.config.sandbox.writable)));
        if launch.read_only {
            read.append(&mut write);
        }
        write.extend(granted);

        let private = private_folder(settings)?;
        let shared =
            environment::readable(settings).into_iter().filter(|path| path.exists() && !jail.hides(path, true));
        let linked = shared.flat_map(|path| path.canonicalize().into_iter().chain([path]));
        let mut reach = Self {
            readable: [outermost(linked.collect()), outermost(read), vec![private.join("npmrc")]].concat(),
            writable: outermost(write),
            without_git: settings
                .roots
                .iter()
                .filter(|root| root.join(".git").symlink_metadata().is_err())
                .cloned()
                .collect(),
            private,
            network: launch.grant.network || settings.flags.allow_network,
            ..Self::default()
        };
        let found = |wanted: Kind| finds.iter().filter(move |(_, kind)| *kind == wanted).map(|(path, _)| path);
        reach.secrets = found(Kind::Secret)
            .filter(|path| !(path.is_symlink() && path.is_dir()))
            .filter_map(|path| path.canonicalize().ok())
            .filter(|path| reach.shows(path))
            .collect();
        // What is committed is in the history for git to read anyway, and git fails on a tracked file that is masked.
        let committed =
            top.filter(|_| !reach.secrets.is_empty()).map_or(Vec::new(), |top| git::tracked(top, &reach.secrets));

        // Each mount takes time, so none is spent on what this user cannot open anyway.
        let can_open = |path: &&str| [Access::READ_OK, Access::EXEC_OK].iter().any(|how| access(*path, *how).is_ok());
        let system = environment::SYSTEM_SECRETS.split_whitespace().filter(can_open);
        let system = system.filter_map(|path| Path::new(path).canonicalize().ok());
        let uncommitted = reach.secrets.iter().filter(|path| !committed.contains(path));
        let hidden = jail.hidden.iter().chain(uncommitted).chain(found(Kind::Socket)).chain(found(Kind::Closed));
        reach.hidden =
            outermost(hidden.cloned().chain(system).filter(|path| reach.shows(path) && path.exists()).collect());

        let tops = found(Kind::Git).filter_map(|path| path.parent()).chain(top);
        let own = settings.roots.iter().flat_map(|root| [root.join(".assent")]);
        let own = own.flat_map(|path| resolve_links(&path).into_iter().chain([path]));
        let controls = tops.flat_map(|top| Repository::at(top).controls).chain(own).chain(committed);
        let is_open = |path: &PathBuf| {
            reach.area_of(path).is_some() && !reach.hidden.iter().any(|hidden| path.starts_with(hidden))
        };
        reach.protected = outermost(controls.filter(is_open).collect());
        Ok(reach)
    }

    fn shows(&self, path: &Path) -> bool {
        self.readable.iter().chain(&self.writable).any(|shown| path.starts_with(shown))
    }

    /// The writable folder that `path` is strictly inside.
    pub fn area_of(&self, path: &Path) -> Option<&Path> {
        self.writable.iter().find(|area| path.starts_with(area) && path != *area).map(PathBuf::as_path)
    }

    pub fn temp(&self) -> PathBuf {
        self.private.join("tmp")
    }

    pub fn cache(&self) -> PathBuf {
        self.private.join("cache")
    }
}

/// In order, without those that are inside another.
fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// One for each workspace, so that one project cannot spoil another's cache.
fn private_folder(settings: &Settings) -> Result<PathBuf> {
    let digest = Sha256::digest(settings.workspace.as_os_str().as_encoded_bytes());
    let folder = settings.paths.cache.join("sandbox").join(hex::encode(&digest[..6]));
    create_private_dir(&folder.join("tmp"))?;
    create_private_dir(&folder.join("cache"))?;
    let (npmrc, npm_settings) = (folder.join("npmrc"), environment::npm_settings(settings));
    if !std::fs::read(&npmrc).is_ok_and(|kept| kept == npm_settings.as_bytes()) {
        std::fs::write(npmrc, npm_settings)?;
    }
    for entry in folder.join("tmp").read_dir()?.flatten() {
        if entry
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > TEMP_LIFE))
        {
            std::fs::remove_file(entry.path()).or_else(|_| std::fs::remove_dir_all(entry.path())).ok();
        }
    }
    Ok(folder.canonicalize()?)
}
