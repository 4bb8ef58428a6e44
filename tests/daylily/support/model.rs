use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Server, World, http, text};

mod wire;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    OpenAi,
    Anthropic,
    Responses,
    Ollama,
}

pub fn in_every_format(test: impl Fn(World, Wire)) {
    in_formats(&[Wire::OpenAi, Wire::Anthropic, Wire::Responses, Wire::Ollama], test);
}

pub fn in_both_formats(test: impl Fn(World, Wire)) {
    in_formats(&[Wire::OpenAi, Wire::Anthropic], test);
}

fn in_formats(wires: &[Wire], test: impl Fn(World, Wire)) {
    for &wire in wires {
        eprintln!("in {wire:?}");
        test(World::new(), wire);
    }
}

/// A request, whatever its format.
#[derive(Clone, Debug)]
pub struct Asked {
    pub body: Value,
    pub system: String,
    /// The last thing that the user, or a specialist's brief, said.
    pub said: String,
    /// The tool results since.
    pub results: Vec<String>,
    pub is_coordinator: bool,
}

pub enum Say {
    Text(String),
    Call(String, Value),
    /// A whole HTTP response.
    Raw(String),
}

pub fn say(text: &str) -> Say {
    Say::Text(text.to_owned())
}

pub fn call(tool: &str, arguments: Value) -> Say {
    Say::Call(tool.to_owned(), arguments)
}

/// A step whose specialist makes these calls, as [`obey`] has it do. `more` overrides its contract.
pub fn step(id: &str, specialist: &str, calls: Value, more: Value) -> Value {
    let mut step = json!({"id": id, "specialist": specialist, "instruction": calls.to_string(), "grants": {}, "seconds": 30, "after": [], "check": "reported", "fallback": "stop"});
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

/// A specialist that makes the calls on the first line of its brief, and then claims success whatever came of them.
pub fn obey(asked: &Asked) -> Say {
    let calls: Vec<(String, Value)> =
        asked.said.lines().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default();
    match calls.into_iter().nth(asked.results.len()) {
        Some((tool, arguments)) => Say::Call(tool, arguments),
        None => Say::Text(format!("It worked. {}", asked.results.join(" "))),
    }
}

/// A scripted model on loopback. It thinks before each call, and refuses the requests that a real server would.
pub struct Model {
    pub server: Server,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl Model {
    /// `settings` are further lines of `[model]`.
    pub fn start(
        world: &World,
        wire: Wire,
        settings: &str,
        script: impl Fn(&Asked) -> Say + Send + Sync + 'static,
    ) -> Self {
        Self::start_as("model", world, wire, settings, script)
    }

    pub fn start_as(
        table: &str,
        world: &World,
        wire: Wire,
        settings: &str,
        script: impl Fn(&Asked) -> Say + Send + Sync + 'static,
    ) -> Self {
        let asked = Arc::<Mutex<Vec<Asked>>>::default();
        let log = asked.clone();
        let server = Server::start(move |request| {
            let asked = Asked::read(serde_json::from_str(request.split_once("\r\n\r\n").unwrap().1).unwrap());
            let number = log.lock().map(|mut log| (log.push(asked.clone()), log.len()).1).unwrap();
            match wire::objection(wire, request, &asked.body) {
                Some(why) => http(400, "", &json!({"error": {"message": why}}).to_string()),
                None => wire::respond(wire, &asked.body, script(&asked), number),
            }
        });
        let api = format!("{wire:?}").to_lowercase();
        let pace = if settings.contains("per_minute") { "" } else { "per_minute = 1000" };
        world.configure(&format!(
            "[{table}]\napi = '{api}'\nurl = 'http://127.0.0.1:{}/v1'\nname = 'scripted'\n{pace}\n{settings}",
            server.port
        ));
        Self { server, asked }
    }

    /// A coordinator that delegates what `plan` gives for the user's words, and then says that all went well.
    pub fn planning(world: &World, wire: Wire, plan: impl Fn(&str) -> Value + Send + Sync + 'static) -> Self {
        Self::start(world, wire, "", move |asked| match (asked.is_coordinator, asked.results.is_empty()) {
            (false, _) => obey(asked),
            (true, true) => match plan(&asked.said) {
                Value::Null => say("Hello."),
                Value::Array(steps) => call("delegate", json!({ "steps": steps })),
                plan => call("delegate", plan),
            },
            (true, false) => say("All done!"),
        })
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Asked {
    fn read(body: Value) -> Self {
        let words = |content: &Value| {
            content
                .as_array()
                .map_or_else(|| text(content), |parts| parts.iter().map(|part| text(&part["text"])).collect())
        };
        let (mut system, mut said, mut results) =
            (body.get("system").or(body.get("instructions")).map(words).unwrap_or_default(), String::new(), Vec::new());
        for message in wire::messages(&body) {
            results.extend(message.get("output").map(text));
            let parts = message["content"]
                .as_array()
                .cloned()
                .unwrap_or_else(|| vec![json!({"type": "text", "text": message["content"]})]);
            for part in parts {
                match (message["role"].as_str().unwrap_or_default(), part["type"].as_str().unwrap()) {
                    ("system", _) => system = text(&part["text"]),
                    ("tool", _) => results.push(text(&part["text"])),
                    (_, "tool_result") => results.push(words(&part["content"])),
                    ("user", _) => (said, results) = (text(&part["text"]), Vec::new()),
                    _ => {}
                }
            }
        }
        Self { is_coordinator: system.starts_with("You are Daylily"), body, system, said, results }
    }
}

pub fn json_response(body: &Value) -> String {
    http(200, "content-type: application/json\r\n", &body.to_string())
}

/// Holds a scripted answer back until the test lets it go.
#[derive(Clone, Default)]
pub struct Gate(Arc<Mutex<(bool, bool)>>);

impl Gate {
    pub fn pass(&self) {
        self.0.lock().unwrap().0 = true;
        while !self.0.lock().unwrap().1 && Arc::strong_count(&self.0) > 1 {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    pub fn wait_until_reached(&self) {
        super::wait_until("the model to be asked", || self.0.lock().unwrap().0);
    }

    pub fn open(&self) {
        self.0.lock().unwrap().1 = true;
    }
}
