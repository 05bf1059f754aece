//! Routing. [`plan`] is pure and runs in the router, where the settings are. A [`Dispatcher`] runs
//! in the tool's function: it orders the plan's [`Route`] by health, and tries one model after another.

mod attempt;
mod burst;
mod cool_down;
mod dispatch;
mod health;
mod offer;
mod order;
mod plan;
mod race;
mod refusal;
mod route;
mod work;

pub use attempt::Listener;
pub use dispatch::{Answer, Attempts, Dispatcher, Miss, ModelCall, Stop};
pub use offer::Request;
pub use order::Ranked;
pub use plan::{Exclusion, Plan, plan};
pub use route::{Candidate, DEFAULT_MAX_TOKENS, Route, USUAL_ANSWER_TOKENS};
pub use work::{Extras, Size, Work};
