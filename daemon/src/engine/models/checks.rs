//! What the user is told of the models: their cost, their outages, and a test of each.

use daylily_control::{briefing, models::Spent};
use daylily_core::{
    cancel::CancelToken,
    chat::{Message, Prompt, ToolCall},
    config::{Model, ToolSet},
};

use super::{
    Models,
    calls::{Account, Days, Health, ModelClient, NO_MODEL, key_of},
};
use crate::{
    Error, Result,
    api::{Check, Spending},
    reply::Reply,
};

impl Models {
    pub fn spending(&self) -> Result<Spending> {
        let (Days(mut ledger), budget) = (self.cx.store.fact("")?.unwrap_or_default(), self.cx.host().config.budget);
        let Spent { tokens, money } = *ledger.on(self.cx.today());
        Ok(Spending { tokens, money, day_tokens: budget.day_tokens, day_money: budget.day_money })
    }

    pub fn outages(&self) -> Result<Vec<String>> {
        let config = &self.cx.host().config;
        let models = || config.model.iter().flat_map(Model::with_alternatives);
        let unset = models().filter(|_| self.cx.is_daemon()).filter_map(|model| {
            let variable = model.key()?.variable().filter(|name| !self.cx.host().environment.contains_key(name))?;
            Some(format!(
                "{} has no key, since {variable} is not set for the daemon; `daylily doctor` says where to set it",
                model.name
            ))
        });
        let unset: Vec<_> = unset.collect();
        let breakers = models().map(|model| Ok((model, self.breaker(model)?))).collect::<Result<Vec<_>>>()?;
        let open = breakers.into_iter().filter(|(_, breaker)| breaker.is_open());
        Ok(open
            .map(|(model, breaker)| {
                format!("{} is out of reach ({}); `daylily model test` tries it now", model.name, breaker.last_error)
            })
            .chain(unset)
            .collect())
    }

    /// Plays a tool call and its result with each configured model, whatever its breaker says.
    pub fn test(&self, reply: &Reply<Vec<Check>>) -> Result<()> {
        let Some(model) = self.cx.host().config.model.clone() else { return Err(Error::Usage(NO_MODEL.into())) };
        let mut clients = Vec::new();
        for model in model.with_alternatives() {
            self.cx.store.clear_fact::<Health>(&key_of(model))?;
            clients.push(ModelClient { models: [model.clone()].into(), ..self.fresh_client(Account::Trial)? });
        }
        self.workers.answer_later(reply, move |_, cancel| {
            Ok(clients.iter().map(|client| test_one(client, cancel)).collect::<Vec<_>>())
        });
        Ok(())
    }
}

/// Most faults show only in the second request, which carries a tool's result and the model's own reasoning.
fn test_one(client: &ModelClient, cancel: &CancelToken) -> Check {
    const WORD: &str = "marigold";
    let name = key_of(&client.models[0]);
    let mut prompt = Prompt {
        system: "You test a connection.".into(),
        messages: vec![Message::User("Call list_files on the folder ~, and tell me the name of its one file.".into())],
        tools: briefing::tools_of(&[ToolSet::Files])[..1].to_vec(),
    };
    let first = match client.complete(&prompt, &mut |_| (), cancel) {
        Err(denied) => return Check::problem("model", format!("{name}: {}", denied.why())),
        Ok(answer) if answer.calls.is_empty() => {
            return Check::gap("model", format!("{name} answers, but did not call the tool that it was asked to"))
                .fixed_by("Choose a model that is trained to call tools, or set tools = \"json\" under [model].");
        }
        Ok(answer) => answer,
    };
    let result =
        |call: &ToolCall| Message::Result { call: call.id.clone(), text: format!("{WORD}.txt"), is_error: false };
    prompt.messages.push(first.clone().into());
    prompt.messages.extend(first.calls.iter().map(result));
    match client.complete(&prompt, &mut |_| (), cancel) {
        Err(denied) => Check::problem("model", format!("{name} calls tools, but fails on a result: {}", denied.why())),
        Ok(second) if second.text.to_lowercase().contains(WORD) => {
            let tokens = first.usage.total() + second.usage.total();
            Check::ok("model", format!("{name} answers and calls tools, and reads their results ({tokens} tokens)"))
        }
        Ok(_) => Check::gap("model", format!("{name} calls tools, but did not say what the result held"))
            .fixed_by("Choose a more capable model."),
    }
}
