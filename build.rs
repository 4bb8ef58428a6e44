//! Links an optimised binary so that less of it is loaded: with `layout.ld`, which keeps the code that an idle daemon runs
//! in one place, and with packed relocations.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=layout.ld");
    // Unoptimised code is made of other functions, and matching the patterns would only slow its link.
    if variable("OPT_LEVEL") == "0" {
        return Ok(());
    }
    // GNU ld and LLD take it. With mold or gold, the binary works as well and takes more memory.
    let layout = format!("-T{}", Path::new(env!("CARGO_MANIFEST_DIR")).join("layout.ld").display());
    if link_with(&layout)?.is_some() {
        println!("cargo::rustc-link-arg-bins={layout}");
    }
    // These need glibc 2.36, which shows only when a program is run.
    let packing = "-Wl,-z,pack-relative-relocs";
    let runs = |program| Command::new(program).output().is_ok_and(|ran| ran.status.success());
    if variable("TARGET") == variable("HOST") && link_with(packing)?.is_some_and(runs) {
        println!("cargo::rustc-link-arg-bins={packing}");
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Returns an empty program, if the linker takes the option.
fn link_with(option: &str) -> io::Result<Option<PathBuf>> {
    let folder = PathBuf::from(variable("OUT_DIR"));
    fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("empty.rs")).arg("--out-dir").arg(&folder).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={option}")).output()?.status.success().then(|| folder.join("empty")))
}
