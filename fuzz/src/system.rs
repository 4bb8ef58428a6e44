//! What the kernel and systemd say.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, path::Path};

use daylily::cli::{exec::vitals, service::systemd};
use daylily_executors::sandbox::{ProcessStat, formats, status_field};
use daylily_perception::metrics::{battery, temperature};

use crate::halves;

pub fn processes(bytes: &[u8]) {
    ProcessStat::parse(bytes);
    // A process chooses its name. The kernel escapes a line break in it in `status`, but not in `stat`.
    let stat = [b"9 (", bytes, b") S 7 9 9 0 -1 4 5 6 7 8 10 20 30 40 20 0 1\n"].concat();
    assert_eq!(ProcessStat::parse(&stat), Some(ProcessStat { parent: 7, session: 9, cpu: 100 }));
    let text = String::from_utf8_lossy(bytes);
    status_field(&text, "PPid:");
    vitals::labelled(&text, "PPid:");
    let status = format!("Name:\t{}\nPPid:\t7\n", text.replace('\n', "\\n"));
    assert_eq!([status_field(&status, "PPid:"), vitals::labelled(&status, "PPid:")], [Some("7"); 2]);
}

pub fn mounts(bytes: &[u8]) {
    formats::mount_points_in(bytes);
    let as_the_kernel_writes = |byte: &u8| match byte {
        b' ' | b'\t' | b'\n' | b'\\' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![*byte],
    };
    let line =
        [b"none ", &Vec::from_iter(bytes.iter().flat_map(as_the_kernel_writes))[..], b" tmpfs rw 0 0\n"].concat();
    assert_eq!(formats::mount_points_in(&line), [Path::new(OsStr::from_bytes(bytes))]);
}

pub fn addresses(bytes: &[u8]) {
    if let Some(address) = bytes.first_chunk().copied().and_then(formats::socket_address) {
        assert_eq!((address.ip().to_canonical(), address.port().to_be_bytes()), (address.ip(), [bytes[2], bytes[3]]));
    }
}

/// Each line is a file's name and content. Those after `==` are of a second device.
pub fn devices(text: &str) {
    let (class, (one, other)) = (tempfile::tempdir().unwrap(), halves(text));
    for (device, files) in [("0", one), ("1", other)] {
        for (name, content) in files.lines().filter_map(|line| line.split_once('=')) {
            let Some((kind @ ("power_supply" | "thermal" | "hwmon"), name)) = name.split_once(' ') else { continue };
            if (1..99).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                let folder = class.path().join(kind).join(device);
                fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), content)).unwrap();
            }
        }
    }
    if let Some(battery) = battery::Battery::read(class.path()) {
        assert!((0.0..=100.0).contains(&battery.percent) && battery.hours_left.is_none_or(|hours| hours >= 0.0));
    }
    if let Some(found) = temperature::Temperature::read(class.path()) {
        assert!(found.critical.iter().chain([&found.degrees]).all(|degrees| (1.0..150.0).contains(degrees)));
    }
}

pub fn systemd(text: &str) {
    let given = systemd::assignments(&format!("{text}\nPATH='/a b=c'\n"));
    assert_eq!(given["PATH"], "/a b=c");
    assert!(given.iter().all(|(name, value)| !name.starts_with('#') && !value.is_empty()));
}
