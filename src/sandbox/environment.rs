//! The allow-lists: which of the system, of the home folder and of the environment a command is given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::git;
use crate::config::Settings;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /snap /nix/store /nix/var/nix/profiles \
    /gnu/store /run/current-system /home/linuxbrew /var/lib/dpkg /var/lib/texmf /var/cache/fontconfig /System/Library \
    /System/Volumes/Preboot /Library /Applications /var/select /var/db/timezone /var/db/dyld /var/db/xcode_select_link";
/// What root could read there, and no command should.
pub(super) const SYSTEM_SECRETS: &str =
    "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/krb5.keytab /Library/Keychains";

const TOOLCHAINS: &str = ".cargo .rustup .pyenv .nvm .volta .fnm .bun .deno .asdf .rbenv .rvm .gem .sdkman .jdks .ghcup \
    .cabal .stack .opam .dotnet .nuget/packages .m2/repository .m2/wrapper .gradle/wrapper .gradle/jdks .nix-profile \
    .virtualenvs .conda/envs miniconda3 anaconda3 miniforge3 micromamba go/bin go/pkg .local/bin .local/lib \
    .local/pipx .local/share/pipx .local/share/uv/python .local/share/uv/tools .local/share/virtualenvs \
    .local/share/mise .local/share/fnm .local/share/pnpm .local/share/gem .cache/pypoetry/virtualenvs \
    .cache/node/corepack .cache/ms-playwright .cache/pre-commit .tool-versions .python-version .editorconfig \
    .config/mise .config/go/env .config/git .gitconfig .gitignore .gitignore_global .gitattributes";

/// Variables that name a toolchain's folder or a bundle of certificates, which is then readable.
const PLACES: &str = "CARGO_HOME RUSTUP_HOME GOROOT JAVA_HOME VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR VOLTA_HOME \
    ASDF_DIR ASDF_DATA_DIR RBENV_ROOT GEM_HOME DOTNET_ROOT ANDROID_HOME SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE \
    REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO";
const VARIABLES: &str = "PATH HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ CI CC CXX CFLAGS CXXFLAGS CPPFLAGS \
    LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT RUSTFLAGS RUST_BACKTRACE RUSTUP_TOOLCHAIN \
    CARGO_BUILD_JOBS GOPATH GOMODCACHE GOFLAGS GOPROXY PYTHONPATH PYENV_VERSION CONDA_DEFAULT_ENV NODE_PATH NODE_ENV \
    GEM_PATH PIP_INDEX_URL UV_DEFAULT_INDEX HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy \
    GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL";

/// So that nothing waits for a terminal that is not there.
pub(super) const UNATTENDED: &[(&str, &str)] = &[
    ("TERM", "dumb"),
    ("NO_COLOR", "1"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PYTHONUNBUFFERED", "1"),
];
/// Tools that keep their cache outside `XDG_CACHE_HOME` unless they are told.
const CACHES: &[&str] =
    &["npm_config_cache", "YARN_CACHE_FOLDER", "BUN_INSTALL_CACHE_DIR", "CCACHE_DIR", "MPLCONFIGDIR", "UV_TOOL_DIR"];

/// What every command may read beside the workspace, as it is named: links are not resolved, and not all of it exists.
pub(super) fn readable(settings: &Settings) -> Vec<PathBuf> {
    let home = settings.home();
    let in_home = home.iter().flat_map(|home| TOOLCHAINS.split_whitespace().map(|name| home.join(name)));
    let named = PLACES.split_whitespace().filter_map(|name| settings.env.get(name)).map(PathBuf::from);
    // A folder of programs, and the whole installation if it has libraries beside it.
    let installed = std::env::split_paths(settings.env.get("PATH").map_or("", String::as_str)).flat_map(|programs| {
        let is_installation =
            |up: &&Path| programs.ends_with("bin") && up.join("lib").is_dir() && !up.ends_with(".local");
        programs.parent().filter(is_installation).map(Path::to_owned).into_iter().chain([programs])
    });
    // One in the workspace could have been made a link to anywhere, and one that holds the home folder is no toolchain.
    let is_toolchain = |path: &PathBuf| {
        let holds_none = |real: PathBuf| !home.iter().chain(&settings.roots).any(|inner| inner.starts_with(&real));
        path.is_absolute()
            && path.exists()
            && !settings.roots.iter().any(|root| path.starts_with(root))
            && path.canonicalize().is_ok_and(holds_none)
    };
    let found = in_home.chain(named).chain(installed).chain(home.iter().flat_map(|home| git::user_includes(home)));
    let configured = settings.config.sandbox.readable.iter().map(|path| settings.expand(path));
    let system = SYSTEM.split_whitespace().map(PathBuf::from).chain(Path::new("/etc/resolv.conf").canonicalize());
    system.chain(found.filter(is_toolchain)).chain(configured).collect()
}

/// The folders on the user's path that no command could have put a program in.
pub(super) fn foreign_path(settings: &Settings) -> impl Iterator<Item = PathBuf> {
    let is_writable =
        |path: &Path| settings.read_only.is_none() && settings.roots.iter().any(|root| path.starts_with(root));
    let folders = std::env::split_paths(settings.env.get("PATH").map_or("", String::as_str));
    folders.filter(move |folder| {
        folder.is_absolute() && !is_writable(folder) && folder.canonicalize().is_ok_and(|real| !is_writable(&real))
    })
}

pub(super) fn variables(settings: &Settings, temp: &Path, cache: &Path) -> BTreeMap<String, String> {
    let given = |name: &str| Some((name.to_owned(), settings.env.get(name)?.clone()));
    let listed = PLACES.split_whitespace().chain(VARIABLES.split_whitespace()).filter_map(given);
    let mut variables: BTreeMap<_, _> = listed.filter(|(_, value)| !has_login(value)).collect();
    let mut set = |name: &str, path: &Path| variables.insert(name.into(), path.to_string_lossy().into());
    set("TMPDIR", temp);
    set("XDG_CACHE_HOME", cache);
    set("npm_config_userconfig", &temp.with_file_name("npmrc"));
    for name in CACHES {
        set(name, &cache.join(name.to_lowercase()));
    }
    variables.extend(settings.config.sandbox.env.iter().filter_map(|name| given(name)));
    variables
}

/// The user's npm settings, such as a registry, without the logins that share their file.
pub(super) fn npm_settings(settings: &Settings) -> String {
    let text = settings.home().and_then(|home| crate::text::read(&home.join(".npmrc")).ok()).unwrap_or_default();
    let is_login = |name: &str| name.starts_with("//") || name.contains('_') || name == "key";
    let is_setting =
        |line: &&str| line.split_once('=').is_some_and(|(name, value)| !is_login(name.trim()) && !has_login(value));
    text.lines()
        .filter(|line| !line.trim().starts_with([';', '#']))
        .filter(is_setting)
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn has_login(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, address)| address.contains('@'))
}
