//! What the sandbox must know of git: where a repository is, and which of its files make git run programs.

use std::fs;
use std::path::{Path, PathBuf};

use super::jail::resolve_links;

/// What git reads from its own folder to learn what to run, or where the rest of it is.
pub(super) const CONTROLS: &[&str] = &["config", "config.worktree", "hooks", "commondir"];

#[derive(Debug, Default)]
pub(super) struct Repository {
    /// Git's own folders: of this work tree, of the repository that it belongs to, and of submodules.
    pub folders: Vec<PathBuf>,
    /// Hooks, configuration and pointers, whether or not they exist.
    pub controls: Vec<PathBuf>,
}

impl Repository {
    /// The repository whose work tree starts at `top`; empty if there is none.
    pub fn at(top: &Path) -> Self {
        let mut repository = Self::default();
        let dot_git = top.join(".git");
        if dot_git.is_file() {
            repository.controls.push(dot_git.clone());
        }
        if let Some(folder) = follow(&dot_git, "gitdir:").or_else(|| dot_git.canonicalize().ok()) {
            repository.add(folder, top);
        }
        repository
    }

    fn add(&mut self, folder: PathBuf, top: &Path) {
        if self.folders.contains(&folder) || !folder.join("HEAD").is_file() {
            return;
        }
        self.folders.push(folder.clone());
        self.controls.extend(CONTROLS.iter().filter_map(|name| resolve_links(&folder.join(name)).ok()));
        let hooks = fs::read_dir(folder.join("hooks")).into_iter().flatten().flatten();
        let linked = hooks.filter(|hook| hook.file_type().is_ok_and(|kind| kind.is_symlink()));
        self.controls.extend(linked.filter_map(|hook| hook.path().canonicalize().ok()));
        let config = text(&folder.join("config"));
        let named = values(&config, "core", "hookspath").map(|path| top.join(path));
        let included = values(&config, "include", "path").map(|path| folder.join(path));
        self.controls.extend(named.chain(included).filter_map(|path| resolve_links(&path).ok()));
        if let Some(common) = follow(&folder.join("commondir"), "") {
            self.add(common, top);
        }
        self.add_below(&folder.join("modules"), top);
        self.add_below(&folder.join("worktrees"), top);
    }

    /// A submodule's name may hold slashes, so its folder may be at any depth.
    fn add_below(&mut self, folder: &Path, top: &Path) {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        for path in entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
        {
            if path.join("HEAD").is_file() { self.add(path, top) } else { self.add_below(&path, top) }
        }
    }
}

fn follow(pointer: &Path, label: &str) -> Option<PathBuf> {
    let text = text(pointer);
    let target = text.strip_prefix(label).map(str::trim).filter(|target| !target.is_empty())?;
    pointer.parent()?.join(target).canonicalize().ok()
}

/// Empty unless it is an ordinary file of a sane size: reading a pipe would never end.
fn text(path: &Path) -> String {
    let is_sane = path.metadata().is_ok_and(|found| found.is_file() && found.len() <= crate::files::MAX_FILE_BYTES);
    is_sane.then(|| crate::text::read(path).ok()).flatten().unwrap_or_default()
}

/// The values of `key` in the sections whose names start with `section`.
fn values<'a>(config: &'a str, section: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    settings(config).filter_map(move |(heading, line)| {
        let (name, value) = line.split_once('=')?;
        let (inside, value) =
            (heading.to_lowercase().starts_with(&format!("[{section}")), value.trim().trim_matches('"'));
        (inside && name.trim().eq_ignore_ascii_case(key) && !value.is_empty()).then_some(value)
    })
}

/// The top of the work tree that `workspace` is in, unless that is the home folder or above it.
pub(super) fn top_of<'a>(workspace: &'a Path, home: Option<&Path>) -> Option<&'a Path> {
    let mut below_home =
        workspace.ancestors().take_while(|up| *up == workspace || home.is_none_or(|home| !home.starts_with(up)));
    below_home.find(|up| up.join(".git").symlink_metadata().is_ok())
}

/// Git's folders for the work tree at `top`, if they can be shown to be its own. Anyone could have planted a pointer.
pub(super) fn own_folders(top: &Path) -> Vec<PathBuf> {
    let dot_git = top.join(".git");
    let Some(folder) = follow(&dot_git, "gitdir:").filter(|folder| !folder.starts_with(top)) else {
        return Vec::from_iter(dot_git.symlink_metadata().is_ok_and(|found| found.is_dir()).then_some(dot_git));
    };
    let config = text(&folder.join("config"));
    let is_submodule =
        values(&config, "core", "worktree").any(|path| folder.join(path).canonicalize().is_ok_and(|path| path == top));
    if !is_submodule && follow(&folder.join("gitdir"), "") != Some(dot_git) {
        return Vec::new();
    }
    vec![follow(&folder.join("commondir"), "").filter(|common| folder.starts_with(common)).unwrap_or(folder)]
}

/// The files that the user's own configuration brings in. Git stops if it cannot read one.
pub(super) fn user_includes(home: &Path) -> Vec<PathBuf> {
    let config = text(&home.join(".gitconfig"));
    let named = values(&config, "include", "path").chain(values(&config, "core", "excludesfile"));
    named.map(|path| home.join(path.trim_start_matches("~/"))).collect()
}

/// Those of `files` that the index names. It goes by their paths' bytes, so it misses them in a compressed index.
pub(super) fn tracked(top: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    let index = Repository::at(top).folders.first().map(|folder| folder.join("index"));
    let index = index.filter(|index| index.is_file()).and_then(|index| fs::read(index).ok()).unwrap_or_default();
    let named = |name: &[u8]| memchr::memmem::find(&index, &[&[name.len() as u8], name, b"\0"].concat()).is_some();
    files
        .iter()
        .filter(|file| file.strip_prefix(top).is_ok_and(|name| named(name.as_os_str().as_encoded_bytes())))
        .cloned()
        .collect()
}

/// `config` without the settings that could make git run something, other than those that `known` has too.
pub(super) fn harmless_part(config: &str, known: &str) -> String {
    const HARMLESS: &str = "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase \
        core.precomposeunicode core.symlinks core.autocrlf extensions.objectformat extensions.refstorage user.name \
        user.email remote.url remote.fetch branch.remote branch.merge branch.rebase commit.gpgsign";
    let known: Vec<_> = settings(known).collect();
    let is_harmless = |(section, line): &(&str, &str)| {
        let section = section.trim_matches(['[', ']']).split(' ').next().unwrap_or_default();
        let name = format!("{section}.{}", line.split('=').next().unwrap_or_default().trim()).to_lowercase();
        let is_heading = line.trim().starts_with('[') && line.trim().find(']') == Some(line.trim().len() - 1);
        let is_plain = !line.contains("::") && !line.contains('\\');
        line.trim().is_empty()
            || is_heading
            || (is_plain && HARMLESS.split_whitespace().any(|harmless| harmless == name))
    };
    settings(config).filter(|setting| is_harmless(setting) || known.contains(setting)).map(|(_, line)| line).collect()
}

/// Each line, with the heading that it comes under.
fn settings(config: &str) -> impl Iterator<Item = (&str, &str)> {
    config.split_inclusive('\n').scan("", |section, line| {
        if line.trim().starts_with('[') {
            *section = line.trim();
        }
        Some((*section, line))
    })
}
