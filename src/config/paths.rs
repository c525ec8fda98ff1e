//! Where Assent keeps its files: the XDG folders, or everything under `$ASSENT_HOME`.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;

#[derive(Debug, Clone, PartialEq)]
pub struct Paths {
    /// What the user edits: `config.yaml`, themes, identities, skills.
    pub config: PathBuf,
    /// What must not be lost: the store and the audit log.
    pub data: PathBuf,
    /// The socket, logs and drafts. Not `XDG_RUNTIME_DIR`, which logout deletes.
    pub state: PathBuf,
    /// What can be made again.
    pub cache: PathBuf,
}

impl Paths {
    pub fn from_env() -> Result<Self> {
        if let Some(home) = std::env::var_os("ASSENT_HOME").filter(|home| !home.is_empty()) {
            return Ok(Self::under(&std::path::absolute(home)?));
        }
        let xdg = etcetera::choose_base_strategy().context("There is no home folder. Set HOME or ASSENT_HOME")?;
        Ok(Self {
            config: xdg.config_dir().join("assent"),
            data: xdg.data_dir().join("assent"),
            state: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join("assent"),
            cache: xdg.cache_dir().join("assent"),
        })
    }

    pub fn under(home: &Path) -> Self {
        Self { config: home.into(), data: home.into(), state: home.join("state"), cache: home.join("cache") }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.yaml")
    }

    /// A path that the server itself uses: `~` is the home folder, and a relative path starts beside `config.yaml`.
    pub fn expand(&self, path: &Path) -> PathBuf {
        let in_home = path.strip_prefix("~").ok().zip(std::env::home_dir());
        in_home.map_or_else(|| self.config.join(path), |(rest, home)| home.join(rest))
    }

    /// Unless the configuration names another folder.
    pub fn audit(&self) -> PathBuf {
        self.data.join("audit")
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("store")
    }

    pub fn log_file(&self) -> PathBuf {
        self.state.join("server.log")
    }
}

/// Makes a folder, and any that are missing above it, for its owner alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .with_context(|| format!("Cannot create {}. Set ASSENT_HOME to a folder that you can write to", path.display()))
}
