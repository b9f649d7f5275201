//! Links the binary for a quick start on Linux, since a hook is a whole process around every tool call.
//!
//! The dynamic loader would be a third of its time, so the C library is linked statically where the system
//! has a static one. `-C target-feature=+crt-static` would do the same, but only a Cargo config can set it,
//! which `cargo install --git` ignores and which fails outright on systems that have no `libc.a`.
//!
//! The functions that clients run are kept together, so that they map less of the file. `hot.txt` has
//! patterns for their names, from `tests/bench/layout.py`. One that is out of date costs only speed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each library that the standard library asks for, and the archives that stand in for it.
const ARCHIVES: [(&str, &[&str]); 3] =
    [("gcc_s", &["libgcc_eh.a", "libgcc.a"]), ("m", &["libm.a"]), ("c", &["libc.a", "libgcc_eh.a", "libgcc.a"])];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=hot.txt");
    let var = |name| env::var(name).unwrap_or_default();
    if !var("TARGET").ends_with("-linux-gnu") || var("TARGET") != var("HOST") {
        return;
    }
    let out = PathBuf::from(var("OUT_DIR"));
    if write_stand_ins(&out).is_some() && links_statically(&out) {
        println!("cargo::rustc-link-arg-bins=-L{}", out.display());
        println!("cargo::rustc-link-arg-bins=-static");
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    // The default linkers know this kind of script. One that the user has chosen may not.
    let flags = var("CARGO_ENCODED_RUSTFLAGS");
    let default_linker = var("RUSTC_LINKER").is_empty() && !flags.contains("link");
    let script = out.join("hot.ld");
    if var("PROFILE") == "release" && default_linker && fs::write(&script, layout()).is_ok() {
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    }
}

/// The C library comes whole.
fn layout() -> String {
    let names = include_str!("hot.txt").lines();
    let rules: String = names.map(|name| format!("*(.text.{name}* .text.unlikely.{name}*)\n")).collect();
    format!("SECTIONS {{ .text.hot : {{\n*libc.a:*(.text .text.*)\n{rules}}} }} INSERT BEFORE .text;\n")
}

/// The linker takes the first folder that has a library, so these scripts hide the shared ones.
fn write_stand_ins(out: &Path) -> Option<()> {
    for (library, archives) in ARCHIVES {
        let paths: Option<Vec<String>> = archives.iter().map(|name| locate(name)).collect();
        fs::write(out.join(format!("lib{library}.a")), format!("GROUP({})", paths?.join(" "))).ok()?;
    }
    Some(())
}

fn locate(archive: &str) -> Option<String> {
    let found = Command::new("cc").arg(format!("-print-file-name={archive}")).output().ok()?;
    let path = String::from_utf8(found.stdout).ok()?;
    path.starts_with('/').then(|| format!("\"{}\"", path.trim()))
}

/// Before glibc 2.34 threads were a shared library of their own, which a static program can't mix in.
fn links_statically(out: &Path) -> bool {
    let source = "int pthread_create(); int main(int n, char **v) { return n < 0 && pthread_create(); }";
    fs::write(out.join("probe.c"), source).is_ok()
        && Command::new("cc")
            .args(["-std=c99", "-static", "probe.c", "-o", "probe"])
            .current_dir(out)
            .output()
            .is_ok_and(|run| run.status.success())
}
