//! The parts, from the lowest to the highest. Each is made from those before it, so they can form no cycle.

use std::rc::Rc;

use super::{
    EngineHandle,
    catalog::Catalog,
    coordinator::Coordinator,
    delegation::Delegation,
    fleet::Fleet,
    maintenance::Maintenance,
    models::Models,
    notices::Notices,
    phone::Phone,
    policy::Policy,
    preferences::Preferences,
    proposals::Proposals,
    repairs::Repairs,
    review::Review,
    runs::Runs,
    sensing::Sensing,
    shared::{Context, Pool, Workers},
    steering::Steering,
    tasks::Tasks,
    triggers::Triggers,
    versions::Versions,
    views::Views,
};

pub struct Parts {
    pub(super) catalog: Rc<Catalog>,
    pub(super) policy: Rc<Policy>,
    pub(super) notices: Rc<Notices>,
    pub(super) tasks: Rc<Tasks>,
    pub(super) models: Rc<Models>,
    pub(super) proposals: Rc<Proposals>,
    pub(super) sensing: Rc<Sensing>,
    pub(super) triggers: Rc<Triggers>,
    pub(super) preferences: Rc<Preferences>,
    pub(super) versions: Rc<Versions>,
    pub(super) runs: Rc<Runs>,
    pub(super) delegation: Rc<Delegation>,
    pub(super) steering: Rc<Steering>,
    pub(super) repairs: Rc<Repairs>,
    pub(super) review: Rc<Review>,
    pub(super) maintenance: Rc<Maintenance>,
    pub(super) views: Rc<Views>,
    pub(super) coordinator: Rc<Coordinator>,
    pub(super) phone: Rc<Phone>,
    pub(super) fleet: Rc<Fleet>,
}

impl Parts {
    pub(super) fn new(cx: &Rc<Context>, pool: &Rc<Pool>, engine: &EngineHandle) -> Rc<Self> {
        macro_rules! workers {
            ($part:ident) => {
                Workers::new(cx, pool, engine.mailbox(|parts| &*parts.$part))
            };
        }
        let catalog = Catalog::new(cx);
        let policy = Policy::new(cx);
        let notices = Notices::new(cx, &workers!(notices), &policy);
        let tasks = Tasks::new(cx, pool, &catalog, &notices);
        let models = Models::new(cx, &workers!(models), &policy, &notices);
        let proposals = Proposals::new(cx, &workers!(proposals), &catalog, &notices, &tasks, &models);
        let sensing =
            Sensing::new(cx, &engine.mailbox(|parts| &*parts.sensing), &catalog, &notices, &tasks, &proposals);
        let triggers = Triggers::new(cx, &catalog, &tasks, &proposals, &sensing);
        let preferences = Preferences::new(cx, &workers!(preferences), &catalog, &policy, &notices, &tasks, &models);
        let versions = Versions::new(cx, &catalog, &tasks, &proposals, &sensing, &triggers);
        let runs = Runs::new(
            cx,
            &workers!(runs),
            &catalog,
            &policy,
            &notices,
            &tasks,
            &models,
            &proposals,
            &sensing,
            &triggers,
            &preferences,
            &versions,
        );
        let delegation =
            Delegation::new(cx, &workers!(delegation), &catalog, &policy, &notices, &tasks, &models, &runs);
        let steering = Steering::new(cx, &tasks, &runs, &delegation);
        let repairs = Repairs::new(
            cx,
            &workers!(repairs),
            &catalog,
            &tasks,
            &models,
            &proposals,
            &sensing,
            &triggers,
            &preferences,
        );
        let review = Review::new(
            cx,
            &catalog,
            &notices,
            &tasks,
            &proposals,
            &sensing,
            &preferences,
            &versions,
            &runs,
            &delegation,
        );
        let maintenance =
            Maintenance::new(cx, &workers!(maintenance), &catalog, &notices, &proposals, &sensing, &preferences);
        let views = Views::new(
            cx,
            &workers!(views),
            &catalog,
            &notices,
            &tasks,
            &models,
            &proposals,
            &sensing,
            &triggers,
            &preferences,
            &review,
        );
        let coordinator = Coordinator::new(
            cx,
            &workers!(coordinator),
            &catalog,
            &policy,
            &notices,
            &tasks,
            &models,
            &preferences,
            &runs,
            &delegation,
            &review,
            &views,
        );
        let phone =
            Phone::new(cx, &workers!(phone), &engine.requester(), &catalog, &notices, &tasks, &preferences, &review);
        let fleet = Fleet::new(cx, &workers!(fleet), &engine.requester(), &notices, &sensing, &review, &views);
        let parts = Rc::new(Self {
            catalog,
            policy,
            notices,
            tasks,
            models,
            proposals,
            sensing,
            triggers,
            preferences,
            versions,
            runs,
            delegation,
            steering,
            repairs,
            review,
            maintenance,
            views,
            coordinator,
            phone,
            fleet,
        });
        cx.set_listener(Rc::<Self>::downgrade(&parts));
        parts
    }
}
