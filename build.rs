//! Links an optimised binary with `layout.ld`, which keeps the code that an idle daemon runs in one place.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=layout.ld");
    let option = format!("-T{}", Path::new(env!("CARGO_MANIFEST_DIR")).join("layout.ld").display());
    // Unoptimised code is made of other functions, and matching the patterns would only slow its link.
    if env::var("OPT_LEVEL").is_ok_and(|level| level != "0") && linker_takes(&option)? {
        println!("cargo::rustc-link-arg-bins={option}");
    }
    Ok(())
}

/// GNU ld and LLD do. With mold or gold, the binary works as well and takes more memory.
fn linker_takes(option: &str) -> io::Result<bool> {
    let variable = |name| env::var(name).unwrap_or_default();
    let folder = PathBuf::from(variable("OUT_DIR"));
    fs::write(folder.join("empty.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("empty.rs")).arg("--out-dir").arg(&folder).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={option}")).output()?.status.success())
}
