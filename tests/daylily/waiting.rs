//! What waits while the machine is busy, and what does not.

use crate::support::*;

#[test]
fn heavy_triggered_work_waits_for_calm_while_light_work_and_the_users_own_run_go_ahead() {
    let world = World::new();
    world.edit("daylily/config.toml", "busy_load = 1000", "busy_load = 0");
    world.install("heavy", "true", "heavy = true\n[on]\nsignal = 'door.open'");
    world.install("light", "true", "[on]\nsignal = 'door.open'");
    let _daemon = world.start();
    world.emit_one("door.open", "shed");
    world.wait_for_runs("light", &["done"]);
    world.run("done", &["heavy"]);
    assert_eq!(world.runs("heavy"), ["queued", "done"]);

    world.edit("daylily/config.toml", "busy_load = 0", "busy_load = 1000");
    world.wait_for_runs("heavy", &["done", "done"]);
}
