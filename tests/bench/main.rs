//! The benchmark. `tests/bench/run.sh` installs the peers and runs it; it prints Markdown tables.

mod agent;
mod answers;
mod budgets;
mod company;
mod delays;
mod gateway;
mod measure;
mod peers;
mod reach;
mod refusals;
mod routes;
mod site;
mod soak;
mod store_costs;
mod traffic;
mod upstream;
mod wide;

#[tokio::main]
async fn main() {
    let parts: Vec<_> = std::env::args().skip(1).filter(|part| !part.starts_with('-')).collect();
    let wanted = |part: &str| parts.iter().any(|named| named == part);
    let heading = || measure::heading(&["Measure", "Meterline", "Peer", "Times better", "Budget"]);
    if parts.is_empty() || wanted("budgets") {
        heading();
        traffic::run(|_| true, true).await;
        budgets::run().await;
        store_costs::run().await;
        delays::run().await;
    }
    if traffic::MEASURES.into_iter().any(wanted) {
        heading();
        traffic::run(wanted, wanted("python")).await;
    }
    if wanted("start") {
        heading();
        budgets::cold_start(&meterline_tests::App::now("").await).await;
        delays::run().await;
    }
    if wanted("wide") || wanted("routes") {
        routes::run().await;
    }
    if wanted("wide") {
        wide::run().await;
    }
    if wanted("refusals") {
        refusals::run().await;
    }
    if wanted("company") {
        company::run().await;
    }
    if wanted("soak") {
        soak::run().await;
    }
}
