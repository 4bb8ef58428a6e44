//! An input has the usual facts in another form.

use daylily_core::{
    cancel::CancelToken,
    case::Case,
    files::BlobId,
    procedure::{
        Bundle, Procedure,
        adapter::{Adapter, Input},
    },
    words::{list, visible},
};

use super::{
    Candidate, Evidence, ProofNeeded, Suggestions,
    inputs::{as_given, inputs_of},
    probe::Probe,
};
use crate::{
    Host,
    adapter::{
        adapt,
        infer::{Doubt, Filling, Inferred, infer, varied},
    },
    amend::with_adapter,
};

/// So many of the latest good cases are compared with, as long as their inputs fit in so many bytes.
const MAX_GOOD_CASES: usize = 20;
const MAX_GOOD_BYTES: usize = 8 << 20;
const MAX_INPUTS: usize = 20;
/// On so many good cases a proposal shows that a column is not used.
const PROBED_CASES: usize = 8;

/// An adapter for one input, with the good cases in whose form it gives that input back.
struct Found<'a> {
    inferred: Inferred,
    models: Vec<Model<'a>>,
}

/// Why an input of another form gets no adapter.
struct Objection {
    why: String,
    /// The script uses values whose new spelling can be read in two ways.
    uses_two_spellings: bool,
}

#[derive(Clone)]
struct Model<'a> {
    case: &'a Case,
    came_as: BlobId,
    given: Vec<u8>,
}

pub(super) fn suggest(evidence: &Evidence<'_>, cancel: &CancelToken) -> Suggestions {
    let (probe, failure) = (Probe { host: evidence.host, live: evidence.live(), cancel }, evidence.failure);
    let mut found = match search(probe, evidence.successes(), failure, PROBED_CASES) {
        Ok(found) if found.is_empty() => return Suggestions::default(),
        Ok(found) => found,
        Err(Objection { why, .. }) => {
            return Suggestions { findings: vec![format!("No adapter is proposed: {why}.")], ..Suggestions::default() };
        }
    };
    found.iter_mut().for_each(|found| found.drop_idle_respellings(probe));
    let bundle = with_adapters(probe, &found, failure);
    // A change of form that makes no difference to the script is not what went wrong.
    if probe.differs(failure, &probe.run(probe.live, failure), &probe.run(&bundle, failure)) == Some(false) {
        return Suggestions::default();
    }
    let inputs = list(found.iter().map(|found| found.inferred.adapter.input.describe()));
    let title =
        format!("The form of {inputs} has changed, and an adapter turns it back into the one that the script knows.");
    let findings: Vec<_> = found.iter().map(Found::finding).collect();
    let evidence =
        found.iter().zip(&findings).flat_map(|(found, finding)| [finding.clone()].into_iter().chain(found.rows()));
    let candidate = Candidate::new(bundle, ProofNeeded::FixesAndReproduces, [title].into_iter().chain(evidence));
    Suggestions { candidates: vec![candidate], findings }
}

/// Whether a run that ended well would have had another result with its input in the usual form. `cases` are the
/// earlier ones, oldest first. `None` if no adapter is found, or if replay cannot tell. Values that the script uses,
/// in a new spelling with two readings, count as misread.
pub fn misreads(host: &Host, procedure: &Procedure, cases: &[Case], case: &Case, cancel: &CancelToken) -> Option<bool> {
    let probe = Probe { host, live: &procedure.live.bundle, cancel };
    let good = cases.iter().rev().filter(|good| good.result.succeeded() && good.task != case.task);
    let found = match search(probe, good, case, 1) {
        Ok(found) => found,
        // Whichever reading is meant, it is not the spelling that the script was written for.
        Err(objection) => return objection.uses_two_spellings.then_some(true),
    };
    let bundle = Some(with_adapters(probe, &found, case)).filter(|bundle| bundle != probe.live)?;
    let adapted = Some(probe.run(&bundle, case)).filter(|seen| seen.succeeded())?;
    probe.differs(case, &case.result, &adapted)
}

/// The adapters for the inputs of `case` that need one. `good` is latest first.
fn search<'a>(
    probe: Probe<'_>,
    good: impl Iterator<Item = &'a Case>,
    case: &Case,
    probed: usize,
) -> Result<Vec<Found<'a>>, Objection> {
    let (host, manifest, mut all) = (probe.host, probe.live.manifest(), Vec::<Found<'a>>::new());
    if manifest.unreplayable().is_some() || manifest.is_skill() {
        return Ok(all);
    }
    let good: Vec<_> = good.take(MAX_GOOD_CASES).map(|good| (good, inputs_of(host, manifest, good))).collect();
    let mut inputs = inputs_of(host, manifest, case);
    inputs.retain(|input| !good.iter().any(|(_, known)| known.contains(input)));
    for (input, blob) in inputs.into_iter().take(MAX_INPUTS) {
        if all.iter().any(|found| found.inferred.adapter.input == input) {
            continue;
        }
        let same =
            good.iter().flat_map(|(case, all)| all.iter().filter(|it| it.0 == input).map(move |it| (*case, it.1)));
        let read = same.filter_map(|(case, came_as)| {
            Some(Model { case, came_as, given: host.blobs.get(as_given(case, came_as)).ok()? })
        });
        let models = read.scan(0, |bytes, model| {
            (std::mem::replace(bytes, *bytes + model.given.len()) < MAX_GOOD_BYTES).then_some(model)
        });
        let (models, Ok(new)) = (models.take(MAX_GOOD_CASES).collect::<Vec<_>>(), host.blobs.get(blob)) else {
            continue;
        };
        let given: Vec<_> = models.iter().map(|model| model.given.clone()).collect();
        let earlier: Vec<_> = manifest.adapters.iter().filter(|it| it.input.covers(&input)).cloned().collect();
        let inferred =
            infer(&input, &given, &new, &earlier).map_err(|why| Objection { why, uses_two_spellings: false });
        let Some(inferred) = inferred? else { continue };
        let (output, as_live) = (inferred.output(), adapt(&earlier, &input, &new).ok().flatten());
        if output != as_live || inferred.gaps.iter().any(|gap| gap.doubt != Doubt::Missing) {
            let found =
                Found { models: inferred.models.iter().map(|place| models[*place].clone()).collect(), inferred };
            found.check_gaps(probe, probed)?;
            all.extend((output.is_some() && output != as_live).then_some(found));
        }
    }
    Ok(all)
}

/// An adapter names a request only if the script makes others that it is not for.
fn with_adapters(probe: Probe<'_>, found: &[Found<'_>], case: &Case) -> Bundle {
    let (inputs, mut adapters) = (inputs_of(probe.host, probe.live.manifest(), case), Vec::new());
    for adapter in found.iter().map(|found| &found.inferred.adapter) {
        let is_adapted_alike = |input: &Input| {
            found.iter().any(|other| other.inferred.adapter == Adapter { input: input.clone(), ..adapter.clone() })
        };
        let mut adapter = adapter.clone();
        if let Input::Service { name, .. } = &adapter.input {
            let whole = Input::Service { name: name.clone(), path: None };
            if inputs.iter().all(|(input, _)| !whole.covers(input) || is_adapted_alike(input)) {
                adapter.input = whole;
            }
        }
        adapters.extend((!adapters.contains(&adapter)).then_some(adapter));
    }
    adapters.iter().fold(probe.live.clone(), |bundle, adapter| with_adapter(probe.host, &bundle, adapter))
}

impl Found<'_> {
    /// Whether good cases end the same when `names` are left empty, and when they hold other values.
    fn does_without(&self, probe: Probe<'_>, names: &[&str], probed: usize) -> bool {
        let emptied =
            self.models.iter().take(if names.is_empty() { 1 } else { probed }).map(|it| (it, Filling::Nothing));
        let filled = self.models.first().filter(|_| !names.is_empty()).map(|model| (model, Filling::OtherValues));
        filled.into_iter().chain(emptied).all(|(model, filling)| {
            varied(&self.inferred.adapter, &model.given, names, filling)
                .is_some_and(|other| other == model.given || probe.is_indifferent(model.case, model.came_as, &other))
        })
    }

    /// With no gaps, this still shows that the adapter writes the old form well enough for the script.
    fn check_gaps(&self, probe: Probe<'_>, probed: usize) -> Result<(), Objection> {
        let (gaps, input) = (&self.inferred.gaps, self.inferred.adapter.input.describe());
        if self.does_without(probe, &gaps.iter().map(|gap| &*gap.name).collect::<Vec<_>>(), probed) {
            return Ok(());
        }
        let respelled: Vec<_> =
            gaps.iter().filter(|gap| gap.doubt == Doubt::TwoSpellings).map(|gap| &*gap.name).collect();
        let uses_two_spellings = !respelled.is_empty() && !self.does_without(probe, &respelled, probed);
        let why = match gaps.len() {
            0 => format!("{input} has another form, but the script needs more of the old one than can be given back"),
            1 => format!("in {input} {}, and the script uses it", gaps[0].why),
            _ => format!("in {input} {}, and the script uses some of them", list(gaps.iter().map(|gap| &gap.why))),
        };
        Err(Objection { why, uses_two_spellings })
    }

    /// Dates are what changes its spelling most often, and that should not stop runs that do not use them.
    fn drop_idle_respellings(&mut self, probe: Probe<'_>) {
        let Adapter { from, to, fields, .. } = &self.inferred.adapter;
        let dated = fields.iter().filter(|field| field.date.is_some() && from.columns != to.columns);
        let idle: Vec<_> =
            dated.map(|it| it.name.clone()).filter(|name| self.does_without(probe, &[name], PROBED_CASES)).collect();
        self.inferred
            .adapter
            .fields
            .iter_mut()
            .filter(|field| idle.contains(&field.name))
            .for_each(|field| field.date = None);
    }

    fn finding(&self) -> String {
        format!("In {} now, {}.", self.inferred.adapter.input.describe(), self.inferred.changes().join("; "))
    }

    fn rows(&self) -> impl Iterator<Item = String> {
        let sides = ["It came as:", "The script gets:"].into_iter().zip(self.inferred.first_rows());
        sides.flat_map(|(label, rows)| {
            [label.to_owned()].into_iter().chain(rows.into_iter().map(|row| format!("  {}", visible(&row))))
        })
    }
}
