//! Where calendars are kept.

use std::{fs::File, io::Read, path::PathBuf};

use daylily_core::{cancel::CancelToken, config::Calendar, files::abbreviate, machine::Machine, units::Size};
use url::Url;
use walkdir::WalkDir;

use crate::{
    error::{Context, Result, refuse},
    web::{self, response::read_up_to},
};

const MAX_CALENDAR: Size = Size::mebibytes(16);
const MOST_REDIRECTS: usize = 5;
/// Sync tools keep a folder for each account, and in it one for each calendar.
const DEEPEST: usize = 3;

pub enum Source {
    File(PathBuf),
    Web(Url),
}

pub fn list(calendar: &Calendar, machine: &dyn Machine) -> impl Iterator<Item = Source> {
    let files = calendar.path.iter().flat_map(|path| {
        let root = path.resolve(machine.home());
        let entries = WalkDir::new(&root).max_depth(DEEPEST).follow_links(true).into_iter();
        entries.filter_map(move |entry| match entry {
            Ok(entry) => {
                let is_ics = entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("ics"));
                (!entry.file_type().is_dir() && (is_ics || entry.depth() == 0)).then(|| entry.into_path())
            }
            // Reading it will say what is wrong.
            Err(error) => Some(error.path().unwrap_or(&root).to_owned()),
        })
    });
    files.map(Source::File).chain(calendar.url.as_ref().map(|url| Source::Web(for_http(url))))
}

pub(super) fn for_http(url: &Url) -> Url {
    let https = url.as_str().strip_prefix("webcal:").and_then(|rest| format!("https:{rest}").parse().ok());
    https.unwrap_or_else(|| url.clone())
}

impl Source {
    pub fn name(&self, machine: &dyn Machine) -> String {
        match self {
            Self::File(path) => abbreviate(path, machine.home()),
            Self::Web(url) => format!("the calendar at {}", web::host_of(url)),
        }
    }

    /// In full, so it may hold a secret.
    pub fn location(&self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Web(url) => url.path().to_owned(),
        }
    }

    pub fn read(&self, cancel: &CancelToken) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match self {
            Self::Web(url) => bytes = web::in_time(url, cancel, download(url))?,
            Self::File(path) => {
                // Opening a pipe would wait for ever.
                if !path.metadata().trying("read it")?.is_file() {
                    refuse!("it is not a file or a folder that can be read");
                }
                File::open(path)
                    .and_then(|file| file.take(MAX_CALENDAR.0 + 1).read_to_end(&mut bytes))
                    .trying("read it")?;
            }
        }
        if bytes.len() as u64 > MAX_CALENDAR.0 {
            refuse!("it is larger than the limit of {MAX_CALENDAR}");
        }
        Ok(bytes)
    }
}

async fn download(configured: &Url) -> Result<Vec<u8>> {
    let mut url = configured.clone();
    for _ in 0..=MOST_REDIRECTS {
        // The user chose the first host, and a stranger any other.
        let response = web::get(&url, url.host() == configured.host()).await?;
        match web::redirect(&url, &response)?.map(|next| for_http(&next)) {
            Some(next) if url.scheme() == "https" && next.scheme() == "http" => refuse!("it redirects to plain http"),
            Some(next) => url = next,
            None if !response.status().is_success() => refuse!("it answered {}; check its url", response.status()),
            None => {
                let body = read_up_to(MAX_CALENDAR.0 as usize + 1, response).await;
                return body.map_err(|error| web::failed(&url, &error));
            }
        }
    }
    refuse!("it redirects more than {MOST_REDIRECTS} times")
}
