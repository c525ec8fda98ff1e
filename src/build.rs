//! The build script: links the binary at a fixed address on Linux.
//!
//! Moving it would make each process patch 100,000 pointers first, which costs milliseconds and megabytes for every
//! command. `docs/security.md` says what that gives up.

fn main() {
    println!("cargo::rerun-if-changed=src/build.rs");
    let is = |name, value: &str| std::env::var(name).is_ok_and(|it| it == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
