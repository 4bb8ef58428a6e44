//! The coordinator: the day's conversation, one turn at a time.

mod brief;
mod turn;

use std::{collections::VecDeque, sync::Arc};

use daylily_control::{
    conversation::Conversation,
    errands::reach::{granting_sentences, sent_back},
    preferences::bans::add_conditions,
};
use daylily_core::{cancel::CancelToken, chat::Message, config::Reach, files::paths_named_in, task::Task};
use daylily_language::notes::request::Beyond;
use daylily_store::Fact;
use serde::{Deserialize, Serialize};

use self::turn::Turn;
use super::{
    Engine,
    models::{Account, NO_MODEL},
};
use crate::{Error, Result, api::Answer, reply::Reply};

const MAX_ASK_BYTES: usize = 64 << 10;

#[derive(Default, Serialize, Deserialize)]
struct Talk(Conversation);

impl Fact for Talk {
    const KIND: &str = "conversation";
}

#[derive(Default)]
pub struct Turns {
    waiting: VecDeque<(String, Reach, Beyond, Reply<Answer>)>,
    /// The turn under way holds a copy, so that however it ends, that shows here.
    floor: Arc<()>,
    /// Whom the latest turn is for, and what ends it.
    speaker: Option<(Reply<Answer>, CancelToken)>,
}

impl Turns {
    fn is_under_way(&self) -> bool {
        Arc::strong_count(&self.floor) > 1
    }
}

impl Engine {
    pub(super) fn take_question(&mut self, words: String, mut granted: Reach, reply: &Reply<Answer>) -> Result<()> {
        if self.host.config.model.is_none() {
            return Err(Error::Usage(NO_MODEL.into()));
        }
        if words.trim().is_empty() || words.len() > MAX_ASK_BYTES {
            return Err(Error::Usage(format!(
                "a message holds 1 to {MAX_ASK_BYTES} bytes of text; name a file instead"
            )));
        }
        let beyond = self.take_from_request(&words)?;
        self.note_uses(&words)?;
        // Whoever names a file in their own words lets it be read.
        let exists = |path: &daylily_core::files::UserPath| {
            path.resolve(&self.home.user) != self.home.user && path.resolve(&self.home.user).exists()
        };
        granted.read.extend(
            granting_sentences(&words)
                .flat_map(paths_named_in)
                .filter_map(|readings| readings.into_iter().filter(exists).max_by_key(|path| path.as_str().len())),
        );
        self.turns.waiting.push_back((words, granted, beyond, reply.clone()));
        Ok(())
    }

    pub(super) fn take_next_turn(&mut self) -> Result<()> {
        let is_free = !self.turns.is_under_way();
        // Ctrl-C ends a turn, and its speaker's reply must not be kept once it is over.
        if let Some((_, cancel)) = self.turns.speaker.take_if(|(reply, _)| reply.is_abandoned() || is_free) {
            cancel.cancel();
        }
        self.turns.waiting.retain(|(.., reply)| !reply.is_abandoned());
        let Some((words, granted, beyond, reply)) = self.turns.waiting.pop_front_if(|_| is_free) else {
            return Ok(());
        };
        let mut conversation = self.conversation()?;
        conversation.close_open_calls("Daylily was interrupted during this call. The open tasks show what came of it.");
        conversation.messages.push(Message::User(words.clone()));
        if let Some(rejected) = sent_back(&words).and_then(|id| self.find::<Task>(id).ok()) {
            conversation.conditions.extend(rejected.terms().into_iter().flat_map(|terms| terms.conditions.clone()));
        }
        add_conditions(&mut conversation.conditions, &words);
        let (line, frame) = (self.fresh_line(Account::Turn)?, self.frame(&words, &conversation)?);
        let turn =
            Turn::new(line, frame, conversation, (words, granted), (self.events.clone(), reply.clone()), self.today());
        let (floor, speaker) = (self.turns.floor.clone(), reply.clone());
        let cancel = self.spawn(
            move |_, cancel| (turn.take(cancel), floor),
            move |engine, (answer, _floor)| {
                reply.send(answer.and_then(|answer| {
                    let questions = engine.ask_if_lasting(beyond.to_ask(!answer.tasks.is_empty()))?;
                    Ok(Answer { questions, ..answer })
                }));
                Ok(())
            },
        );
        self.turns.speaker = Some((speaker, cancel));
        Ok(())
    }

    fn conversation(&self) -> Result<Conversation> {
        Ok(self.store.fact::<Talk>("")?.unwrap_or_default().0.on(self.today(), self.now()))
    }

    fn keep_conversation(&self, conversation: Conversation) -> Result<()> {
        Ok(self.store.set_fact("", &Talk(Conversation { spoke_at: self.now(), ..conversation }))?)
    }

    /// After the nightly pass. A turn that is under way keeps its own copy, and so is not cut off.
    pub(super) fn let_go_of_conversation(&mut self, is_new_day: bool) -> Result<()> {
        if !self.turns.is_under_way() {
            self.store.set_fact("", &Talk(if is_new_day { self.conversation()? } else { Conversation::default() }))?;
        }
        Ok(())
    }

    pub(super) fn turn_away_questions(&mut self, why: &str) {
        self.turns.waiting.drain(..).for_each(|(.., reply)| reply.send(Err(Error::Refused(why.to_owned()))));
    }
}
