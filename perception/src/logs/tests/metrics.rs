//! Numbers in logs.

use super::*;

fn started(patterns: &[&str]) -> Rig {
    let mut rig = Rig::new("app.log");
    rig.source.metrics = patterns.iter().map(|pattern| regex::Regex::new(pattern).unwrap()).collect();
    rig.append("app.log", "loss=9\n");
    rig.start();
    rig
}

/// Each sample as its name and value, and anything else as its text.
fn told(rig: &Rig, signals: Vec<Signal>) -> Vec<String> {
    let origin = format!(" in {}", rig.source.path.display());
    let describe = |signal: Signal| match signal.kind.as_str() {
        "metric.sample" => format!("{} {}", signal.subject.strip_suffix(&origin).unwrap(), signal.value.unwrap()),
        kind => format!("{kind} {}", signal.text),
    };
    signals.into_iter().map(describe).collect()
}

fn drain(rig: &mut Rig) -> Vec<String> {
    let signals = rig.drain("app.log");
    told(rig, signals)
}

#[test]
fn each_named_capture_is_a_series() {
    let mut rig = started(&[r"loss=(?<loss>\S+)|acc=(?<acc>\S+)", r#""lr":(?<lr>\S+)"#]);
    rig.append("app.log", "loss=\x1b[1m0.5\x1b[0m, acc=0.25\r\nloss=0.5\r\nloss=unknown\n{\"lr\":1e-3,\"step\":2}\n");
    assert_eq!(drain(&mut rig), ["acc 0.25", "loss 0.5", "loss 0.5", "lr 0.001"]);
}

#[test]
fn a_progress_bar_is_sampled_before_its_line_ends_and_thinned() {
    let mut rig = started(&[r"loss=(?<loss>\S+)"]);
    rig.append("app.log", (1..=1000).rev().map(|loss| format!("\r[loss={loss}]")).collect::<String>());
    assert_eq!(rig.signals(1)[0].value, Some(1000.0));
    rig.stop();
    rig.start();
    rig.append("app.log", "\r[loss=0.75]\r[loss=0.5]\n");
    assert_eq!(drain(&mut rig), ["loss 1", "loss 0.5"]);
}

#[test]
fn divergence_is_told_once_a_spell_even_across_a_restart() {
    let mut rig = started(&[r"loss=(?<loss>\S+)"]);
    rig.append("app.log", "step 1 loss=NaN\nstep 2 loss=nan\n");
    assert_eq!(drain(&mut rig), ["metric.anomaly loss has become not a number (nan): step 1 loss=NaN"]);
    rig.stop();
    rig.start();
    rig.append("app.log", "loss=nan\nloss=2\nloss=-inf\n");
    assert_eq!(drain(&mut rig), ["loss 2", "metric.anomaly loss has become infinite (inf): loss=-inf"]);
}
