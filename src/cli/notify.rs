//! `daylily notify add`.

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};
use daylily_core::config::ServiceUrl;
use daylily_daemon::setup;
use serde_json::json;

use super::{
    Session,
    screen::{BOLD, DIM, Screen},
    secrets::SecretFlags,
};

const NTFY: &str = "https://ntfy.sh";

#[derive(Subcommand)]
pub enum Notify {
    /// Set up ntfy or Telegram, pair it, and send a test
    #[command(after_help = "Examples:
  daylily notify add ntfy
  daylily notify add ntfy --server https://ntfy.example.com --secret-env NTFY_TOKEN
  daylily notify add telegram      asks for the token that @BotFather gave you")]
    Add(NewChannel),
}

#[derive(Args)]
pub struct NewChannel {
    by: Phone,
    /// A server of your own, in place of ntfy.sh or Telegram's
    #[arg(long, value_name = "URL")]
    server: Option<ServiceUrl>,
    #[command(flatten)]
    secret: SecretFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Phone {
    Ntfy,
    Telegram,
}

/// Sets the channel up, with all that the user is asked and told on the way. It needs no daemon.
pub fn add(session: &mut Session, NewChannel { by, server, secret }: NewChannel) -> Result<bool> {
    let ending = |screen: &mut Screen| {
        let config = screen.path(session.home().config_file());
        screen.styled(DIM, 0, format!("The channel is in {config}. The daemon answers its buttons while it runs."));
    };
    match by {
        Phone::Ntfy => {
            let topic = setup::add_ntfy(session.home(), &server.unwrap_or(NTFY.parse()?), secret.source(session)?)?;
            session.present(&json!({"by": "ntfy", "url": topic}), |screen, _| {
                screen.line("Subscribe to this topic in the ntfy app. A test waits for you there.");
                screen.styled(BOLD, 2, &topic);
                screen.line("Keep it to yourself: whoever has it can read your notices and press their buttons.");
                ending(screen);
            })?;
        }
        Phone::Telegram => {
            let token = secret.or_typed(session, "the token that @BotFather gave you")?;
            let chat = setup::add_telegram(session.home(), server.as_ref(), token, |link| {
                let mut screen = session.screen();
                screen.line("Open this on your phone within ten minutes, and press Start:");
                screen.styled(BOLD, 2, link);
                let _ = screen.print_to_stderr();
            })?;
            session.present(&json!({"by": "telegram", "chat": chat}), |screen, _| {
                screen.line("Paired, and a test is sent. Say `help` there to see what the bot understands.");
                ending(screen);
            })?;
        }
    }
    session.config = session.home().config()?;
    Ok(true)
}
