use std::time::Duration;

use meterline_tests::{BASE_CONFIG, PROVIDER_SECRET};
use serde_json::{Value, json};

use crate::desk::{Desk, Host};

async fn ask(host: &Host, prompt: &str) -> Value {
    host.post("/v1/prompts/execute", json!({ "prompt": prompt })).await
}

async fn providers(desk: &Desk) -> Vec<String> {
    desk.target().await.store().deployment().await.unwrap().value.providers.into_keys().collect()
}

#[tokio::test]
async fn first_start_works_with_no_configuration_and_survives_a_restart() {
    let desk = Desk::empty().await;
    let host = desk.dev("").await;
    assert_eq!(host.account(&host.key).await["balance"], "5000");
    let answer =
        host.post("/v1/prompts/execute", json!({ "prompt": "hi", "model": "gpt-4o-mini" })).await;
    assert_eq!(answer["provider"]["name"], "echo");
    assert_ne!(answer["meter"]["charged"], "0");
    let stored = desk.json(r#"prompts run PR-summarize {"text":"Q3"}"#).await;
    assert_eq!(stored["result"]["content"], "Summarize for a manager: Q3");

    let (key, token) = (host.key.clone(), desk.token("dev").await);
    host.stop().await;
    let host = desk.dev("").await;
    assert_eq!(host.key, key);
    assert_eq!(host.account(&token).await["balance"], stored["meter"]["balance"]);
}

#[cfg(unix)]
#[tokio::test]
async fn data_is_for_its_owner_only() {
    use std::os::unix::fs::PermissionsExt;
    let desk = Desk::new().await;
    let _host = desk.dev("").await;
    for name in ["", "key", "secrets.json", "issuer.key", "store.db", "store.db-wal"] {
        let mode = desk.path(".meterline").join(name).metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o077, 0, "{name}");
    }
}

#[tokio::test]
async fn revoked_key_is_replaced_only_by_the_next_start() {
    let desk = Desk::empty().await;
    let host = desk.dev("").await;
    desk.json(&format!("keys revoke {}", host.key)).await;
    desk.refuses("call query_usage", "Authentication required").await;
    assert_ne!(desk.dev("").await.key, host.key);
    assert_eq!(desk.json("call query_usage").await["balance"], "5000");
}

#[tokio::test]
async fn providers_follow_the_environment_at_each_start() {
    let mut desk = Desk::empty().await;
    desk.env.push(("OPENAI_BASE_URL", format!("{}/v1/", desk.provider.url)));
    assert_eq!(ask(&desk.dev("").await, "one").await["provider"]["model"], "gpt-6-luna");
    desk.env.push(("OPENAI_API_KEY", "from-the-environment".into()));
    ask(&desk.dev("").await, "two").await;
    let sent = desk.provider.received();
    assert_eq!(
        (&*sent[0].path, sent[0].headers.get("authorization")),
        ("/v1/chat/completions", None)
    );
    assert_eq!(sent[1].headers["authorization"], "Bearer from-the-environment");
    assert_eq!(providers(&desk).await, ["openai"]);

    desk.env.clear();
    assert_eq!(ask(&desk.dev("").await, "three").await["provider"]["name"], "echo");
    assert!(desk.files_with("from-the-environment").is_empty());
}

#[tokio::test]
async fn environment_neither_adds_to_applied_providers_nor_lends_them_its_key() {
    let mut desk = Desk::empty().await;
    desk.env.push(("OPENAI_API_KEY", "from-the-environment".into()));
    desk.env.push(("OPENAI_BASE_URL", format!("{}/env", desk.provider.url)));
    desk.dev("").await.stop().await;
    desk.env.push(("GEMINI_API_KEY", "another".into()));
    desk.write(
        "own.toml",
        "[providers.openai]\ntype = 'openai'\nbase_url = 'MOCK_URL/own'\nmodels.gpt-4o = {}",
    );
    desk.dev("--config own.toml").await.stop().await;
    let host = desk.dev("").await;
    assert_eq!(providers(&desk).await, ["openai"]);
    assert_eq!(ask(&host, "hi").await["provider"]["model"], "gpt-4o");
    let sent = &desk.provider.received()[0];
    assert_eq!((&*sent.path, sent.headers.get("authorization")), ("/own/chat/completions", None));
}

#[tokio::test]
async fn running_host_takes_up_an_applied_provider_in_place_of_echo() {
    let desk = Desk::empty().await;
    let host = desk.dev("").await;
    assert_eq!(ask(&host, "before").await["provider"]["name"], "echo");
    desk.apply(BASE_CONFIG).await;
    assert_eq!(providers(&desk).await, ["mock"]);
    for attempt in 0..50 {
        if ask(&host, &format!("after {attempt}")).await["provider"]["name"] == "mock" {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(
        desk.provider.received()[0].headers["authorization"],
        format!("Bearer {PROVIDER_SECRET}")
    );
}

#[tokio::test]
async fn start_with_a_mistaken_file_leaves_echo_in_place() {
    let desk = Desk::empty().await;
    desk.json(r#"call execute_prompt {"prompt":"hi"}"#).await;
    desk.write("bad.toml", "providers.own = { type = 'openai', base_url = 'MOCK_URL' }");
    desk.refuses("dev --port 0 --config bad.toml", "Nothing was changed").await;
    assert_eq!(providers(&desk).await, ["echo"]);
    desk.write("good.toml", BASE_CONFIG);
    desk.dev("--config good.toml").await.stop().await;
    assert_eq!(providers(&desk).await, ["mock"]);
}

#[tokio::test]
async fn commands_and_the_host_share_one_balance() {
    let desk = Desk::empty().await;
    let host = desk.dev("").await;
    let commands = (0..6).map(|_| desk.json(r#"call execute_prompt {"prompt":"hi"}"#));
    let requests = (0..30).map(async |n| ask(&host, &format!("hi {n}")).await);
    tokio::join!(futures::future::join_all(commands), futures::future::join_all(requests));
    assert_eq!(desk.json("reconcile").await["accounts"][0]["calls"], 36);
}

#[tokio::test]
async fn other_host_names_and_a_taken_port_are_refused() {
    let desk = Desk::empty().await;
    let host = desk.dev(&format!("--cap-url {}", desk.provider.url)).await;
    for path in ["/mcp", "/oauth/jwks", "/.well-known/openid-configuration"] {
        let request = meterline_clients::http::client().get(format!("{}{path}", host.url));
        assert_eq!(request.header("host", "rebound.example").send().await.unwrap().status(), 403);
    }
    desk.refuses(&format!("dev --port {}", host.url.rsplit(':').next().unwrap()), "--port").await;
    let corpus = desk.target().await.store().deployment().await.unwrap().value.corpus;
    assert_eq!(corpus.cap_url, Some(desk.provider.url.clone()));
}

#[tokio::test]
async fn host_starts_although_a_file_gave_its_usual_member_another_home() {
    let desk = Desk::empty().await;
    desk.apply("accounts.team.members = ['dev']").await;
    let host = desk.dev("").await;
    assert_eq!(host.account(&host.key).await["member"], "dev-admin");
}

#[tokio::test]
async fn settings_for_dev_that_are_applied_before_the_first_start_add_to_what_it_makes() {
    let desk = Desk::empty().await;
    desk.apply("[accounts.dev]\nallow_tools = ['query_usage']\nrequests_per_minute = 7").await;
    assert_eq!(desk.json("call query_usage").await["balance"], "5000");
    desk.refuses(r#"call check_security {"prompt":"hi"}"#, "Unknown tool").await;
    let account = desk.target().await.store().account(&"dev".parse().unwrap()).await.unwrap();
    assert_eq!(account.unwrap().value.requests_per_minute, Some(7));
}

#[tokio::test]
async fn call_without_a_key_makes_no_account_in_a_folder_that_has_others() {
    let desk = Desk::empty().await;
    desk.apply("[accounts.acme]\nmembers = ['ann']").await;
    desk.refuses("call query_usage", "give --key").await;
    assert_eq!(desk.target().await.store().account_ids().await.unwrap().len(), 1);
    assert!(!desk.path(".meterline/key").exists());
}
