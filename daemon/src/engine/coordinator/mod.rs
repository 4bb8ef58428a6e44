//! The coordinator: the day's conversation, one turn at a time.

mod brief;
mod records;
mod turn;

use std::{
    cell::{Cell, RefCell},
    collections::VecDeque,
    rc::Rc,
};

use daylily_control::{
    conversation::Conversation, delegation::grants::granting_sentences, preferences::bans::add_conditions,
};
use daylily_core::{
    cancel::CancelToken,
    chat::{Message, UserMessage},
    config::TaskGrants,
    files::paths_named_in,
    task::Task,
};
use daylily_language::notes::request::StatedPreferences;
use daylily_store::{Fact, FactKind};
use serde::{Deserialize, Serialize};

use self::turn::Turn;
use crate::{
    Error, Result,
    api::Answer,
    engine::{
        catalog::Catalog,
        delegation::Delegation,
        models::{Account, Models, NO_MODEL},
        notices::Notices,
        policy::Policy,
        preferences::Preferences,
        review::Review,
        runs::Runs,
        shared::{Context, WorkerId, Workers, part},
        tasks::Tasks,
        views::Views,
    },
    reply::Reply,
};

part! {
    pub struct Coordinator {
        uses {
            cx: Rc<Context>,
            workers: Workers<Self>,
            catalog: Rc<Catalog>,
            policy: Rc<Policy>,
            notices: Rc<Notices>,
            tasks: Rc<Tasks>,
            models: Rc<Models>,
            preferences: Rc<Preferences>,
            runs: Rc<Runs>,
            delegation: Rc<Delegation>,
            review: Rc<Review>,
            views: Rc<Views>,
        }
        owns {
            waiting: RefCell<VecDeque<Waiting>>,
            /// This is the worker of the latest turn.
            turn: Cell<Option<WorkerId>>,
            /// This is whom the turn under way is for, and what ends it.
            speaker: RefCell<Option<(Reply<Answer>, CancelToken)>>,
        }
    }
}

const MAX_ASK_BYTES: usize = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
struct StoredConversation(Conversation);

impl Fact for StoredConversation {
    const KIND: FactKind = FactKind::Conversation;
}

/// A message that waits for its turn.
struct Waiting {
    message: UserMessage,
    granted: TaskGrants,
    beyond: StatedPreferences,
    reply: Reply<Answer>,
}

impl Coordinator {
    pub fn queue_message(&self, message: UserMessage, mut granted: TaskGrants, reply: &Reply<Answer>) -> Result<()> {
        let words = &message.text;
        if self.cx.host().config.model.is_none() {
            return Err(Error::Usage(NO_MODEL.into()));
        }
        if words.trim().is_empty() || words.len() > MAX_ASK_BYTES {
            return Err(Error::Usage(format!(
                "a message holds 1 to {MAX_ASK_BYTES} bytes of text; name a file instead"
            )));
        }
        let beyond = self.preferences.take_from_request(words)?;
        self.preferences.note_uses(words)?;
        // Whoever names a file in their own words lets it be read.
        let exists = |path: &daylily_core::files::UserPath| {
            path.resolve(&self.cx.home.user) != self.cx.home.user && path.resolve(&self.cx.home.user).exists()
        };
        granted.read.extend(
            granting_sentences(message.granting_text())
                .flat_map(paths_named_in)
                .filter_map(|readings| readings.into_iter().filter(exists).max_by_key(|path| path.as_str().len())),
        );
        self.waiting.borrow_mut().push_back(Waiting { message, granted, beyond, reply: reply.clone() });
        Ok(())
    }

    pub fn take_next_turn(&self) -> Result<()> {
        let is_free = !self.is_turn_under_way();
        // Ctrl-C ends a turn, and its speaker's reply must not be kept once it is over.
        if let Some((_, cancel)) = self.speaker.borrow_mut().take_if(|(reply, _)| reply.is_abandoned() || is_free) {
            cancel.cancel();
        }
        self.waiting.borrow_mut().retain(|waiting| !waiting.reply.is_abandoned());
        let Some(Waiting { message, granted, beyond, reply }) = self.waiting.borrow_mut().pop_front_if(|_| is_free)
        else {
            return Ok(());
        };
        let mut conversation = self.conversation()?;
        conversation.close_open_calls("Daylily was interrupted during this call. The open tasks show what came of it.");
        conversation.messages.push(Message::User(message.text.clone()));
        if let Some(rejected) = message.sent_back.and_then(|id| self.cx.find::<Task>(id).ok()) {
            conversation.conditions.extend(rejected.terms().into_iter().flat_map(|terms| terms.conditions.clone()));
        }
        add_conditions(&mut conversation.conditions, &message);
        let (client, frame) = (self.models.fresh_client(Account::Turn)?, self.frame(&message.text, &conversation)?);
        let turn = Turn::new(
            client,
            frame,
            conversation,
            (message, granted),
            (self.workers.mailbox(), reply.clone()),
            self.cx.today(),
        );
        let speaker = reply.clone();
        let worker = self.workers.spawn(
            move |_, cancel| turn.take(cancel),
            move |this, answer| {
                reply.send(answer.and_then(|answer| {
                    let questions = this.preferences.ask_if_lasting(beyond.to_ask(!answer.tasks.is_empty()))?;
                    Ok(Answer { questions, ..answer })
                }));
                Ok(())
            },
        );
        self.turn.set(Some(worker.id));
        self.speaker.replace(Some((speaker, worker.cancel)));
        Ok(())
    }

    fn is_turn_under_way(&self) -> bool {
        self.turn.get().is_some_and(|worker| self.workers.pool().is_running(worker))
    }

    fn conversation(&self) -> Result<Conversation> {
        Ok(self.cx.store.fact::<StoredConversation>("")?.unwrap_or_default().0.on(self.cx.today(), self.cx.now()))
    }

    fn keep_conversation(&self, conversation: Conversation) -> Result<()> {
        Ok(self.cx.store.set_fact("", &StoredConversation(Conversation { spoke_at: self.cx.now(), ..conversation }))?)
    }

    /// It follows the nightly pass. A turn that is under way keeps its own copy, and so is not cut off.
    pub fn reset_conversation(&self, is_new_day: bool) -> Result<()> {
        if !self.is_turn_under_way() {
            self.cx.store.set_fact(
                "",
                &StoredConversation(if is_new_day { self.conversation()? } else { Conversation::default() }),
            )?;
        }
        Ok(())
    }

    pub fn refuse_waiting(&self, why: &str) {
        self.waiting.take().into_iter().for_each(|waiting| waiting.reply.send(Err(Error::Refused(why.to_owned()))));
    }
}
