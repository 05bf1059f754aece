use meterline_clients::secrets::Secrets;
use meterline_domain::Clock;
use meterline_prompt_tools::{Context, RUNNERS};
use meterline_runtime::{Family, lambda};
use meterline_store::Store;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    // The screen's lexicon loads beside the rest of a cold start.
    std::thread::spawn(|| meterline_screen::screen("", &[]));
    let context = Context::new(Store::from_env(), Secrets::from_env(), Clock::system(), false);
    lambda::serve(Family { context, runners: RUNNERS }).await
}
