//! What came of the latest actions, kept in memory for the views that their redirects lead to.

use std::{
    collections::VecDeque,
    sync::{Mutex, MutexGuard, PoisonError},
};

use daylily_daemon::{
    Error,
    api::{Answer, Done, OpenQuestion, Progress, RunReport},
};

const KEPT: usize = 16;

#[derive(Clone)]
pub enum Receipt {
    Done(Done),
    /// What came of a note, what is in doubt about it, and its words if nothing of them was kept.
    Noted(Done, Vec<OpenQuestion>, Option<String>),
    Refused {
        why: String,
        draft: Option<Draft>,
    },
    Asked(Exchange),
    Ran(RunByHand),
}

/// What the user typed, so that a refusal does not lose it.
#[derive(Clone)]
pub enum Draft {
    Words(String),
    Reason(String),
    Preferences { was: String, is: String },
}

impl Draft {
    pub fn text(&self) -> &str {
        match self {
            Self::Words(text) | Self::Reason(text) | Self::Preferences { is: text, .. } => text,
        }
    }
}

/// A run or a dry run, which goes on whether or not the page stays open.
#[derive(Clone)]
pub struct RunByHand {
    pub is_dry: bool,
    /// As it was typed.
    pub file: Option<String>,
    pub end: Option<Result<RunReport, Error>>,
}

/// A turn of the coordinator's, which goes on whether or not the page stays open.
#[derive(Clone, Default)]
pub struct Exchange {
    pub question: String,
    /// What the model has said so far.
    pub said: String,
    pub step: Option<String>,
    pub end: Option<Result<Answer, Error>>,
}

impl Exchange {
    pub fn note(&mut self, progress: Progress) {
        match progress {
            Progress::Text(text) => self.said += &text,
            Progress::Step(step) => self.step = Some(step),
            Progress::Stage(stage) => self.step = Some(stage.doing),
        }
    }
}

pub struct Receipts {
    first: u64,
    kept: Mutex<VecDeque<(u64, Receipt)>>,
}

impl Receipts {
    pub fn numbered_from(first: u64) -> Self {
        Self { first, kept: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<(u64, Receipt)>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns its number.
    pub fn add(&self, receipt: Receipt) -> u64 {
        let mut kept = self.lock();
        let number = kept.back().map_or(self.first, |(latest, _)| latest + 1);
        if kept.len() == KEPT {
            let is_under_way = |receipt: &Receipt| {
                matches!(
                    receipt,
                    Receipt::Asked(Exchange { end: None, .. }) | Receipt::Ran(RunByHand { end: None, .. })
                )
            };
            let oldest = kept.iter().position(|(_, receipt)| !is_under_way(receipt));
            kept.remove(oldest.unwrap_or(0));
        }
        kept.push_back((number, receipt));
        number
    }

    pub fn get(&self, number: u64) -> Option<Receipt> {
        self.lock().iter().find(|(own, _)| *own == number).map(|(_, receipt)| receipt.clone())
    }

    pub fn end_run(&self, number: u64, end: Result<RunReport, Error>) {
        if let Some((_, Receipt::Ran(run))) = self.lock().iter_mut().find(|(own, _)| *own == number) {
            run.end = Some(end);
        }
    }

    pub fn update_exchange(&self, number: u64, change: impl FnOnce(&mut Exchange)) {
        if let Some((_, Receipt::Asked(exchange))) = self.lock().iter_mut().find(|(own, _)| *own == number) {
            change(exchange);
        }
    }

    /// Newest first.
    pub fn exchanges(&self) -> Vec<(u64, Exchange)> {
        let kept = self.lock();
        let exchanges = kept.iter().rev().filter_map(|(number, receipt)| match receipt {
            Receipt::Asked(exchange) => Some((*number, exchange.clone())),
            _ => None,
        });
        exchanges.collect()
    }
}
