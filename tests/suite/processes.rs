//! The real binaries: functions behind the Runtime API, and `meterline dev` under `kill -9`.

use std::{
    collections::BTreeSet,
    convert::Infallible,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{body::Body, response::IntoResponse};
use futures::{StreamExt, future::join_all, stream};
use meterline_domain::{Clock, Code, Quota, limits};
use meterline_embedded::Engine;
use meterline_meter::Books;
use meterline_store::AuditItem;
use meterline_tests::{
    App, BASE_CONFIG, Client, Cloud, Dev, PROVIDER_SECRET, Provider, Reply, call_message,
    completion, id,
};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::oneshot;

/// How many of `count` calls get an answer, sent all at once and then one by one.
async fn answered(client: &Client, count: usize) -> usize {
    let call = || client.call("execute_prompt", json!({ "prompt": "ping", "maxTokens": 3 }));
    let mut replies = join_all((0..count).map(|_| call())).await;
    for _ in 0..count {
        replies.push(call().await);
    }
    assert!(replies.iter().all(|reply| [200, 402, 429].contains(&reply.status)));
    replies.iter().filter(|reply| reply.is_answer()).count()
}

#[tokio::test(flavor = "multi_thread")]
async fn every_limit_holds_exactly_across_four_router_processes() {
    // Only output is priced, so a call holds exactly the one credit that it is charged.
    let app = App::now("[providers.mock.models.small]\ninput_usd_per_million = \"0\"\noutput_usd_per_million = \"1000\"").await;
    app.provider.script(|_| completion("pong", 12, 3));
    let cloud = Cloud::start(&app, false, 4).await;
    let fast = "requests_per_minute = 100000";
    let quota = Quota { requests: Some(10), tokens: None };

    let by_quota = app.key_with("acme", "author", quota).await;
    let by_balance = app.account("balance", fast, "3").await;
    let by_budget =
        app.account("budget", &format!("{fast}\nmonthly_budget_usd = \"0.03\""), "1000").await;
    for client in [by_quota, by_balance, by_budget] {
        assert_eq!(answered(&client.at(&cloud.url), 16).await, 10);
    }
    let by_bucket = app.account("bucket", "requests_per_minute = 2", "1000").await.at(&cloud.url);
    assert_eq!(answered(&by_bucket, 8).await, 2);

    assert_eq!((app.provider.calls(), cloud.router.process_ids().len()), (32, 4));
    assert_eq!(app.state("balance").await.available, id("0"));
    for account in ["acme", "balance", "budget", "bucket"] {
        app.assert_balanced(account).await;
    }
    let admin = app.person("partner").at(&cloud.url);
    let created = join_all((0..30).map(|_| admin.post("/v1/keys", json!({})))).await;
    assert_eq!(created.iter().filter(|reply| reply.status == 201).count(), 20);
    assert_eq!(app.state("other").await.keys, 20);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_family_answers_through_its_own_function_in_both_modes() {
    let app = App::now("").await;
    for streaming in [false, true] {
        let cloud = Cloud::start(&app, streaming, 1).await;
        let client = app.client.at(&cloud.url);
        assert_eq!(client.prompt("ping").await.answer()["result"]["content"], "pong");
        assert_eq!(
            client.call("check_security", json!({ "prompt": "hi" })).await.answer()["threatLevel"],
            "NONE"
        );
        assert_eq!(
            client.get("/v1/usage?period=today").await.answer()["totalTokens"],
            15 * app.provider.calls()
        );
        let found = client
            .post("/v1/citations/extract", json!({ "text": "See 410 U.S. 113." }))
            .await
            .answer();
        assert_eq!(found["data"]["citations"][0]["page"], "113");
        assert_eq!(
            client
                .rpc(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
                .await
                .status,
            202
        );

        // The challenge points below the stage, and an odd Host does no harm.
        let refused = Client::new(&cloud.url).with("host", "not a host").ask("ping").await;
        let metadata =
            "https://api.execute-api.localhost/prod/.well-known/oauth-protected-resource/mcp";
        assert_eq!(
            refused.header("www-authenticate").unwrap(),
            format!(r#"Bearer resource_metadata="{metadata}""#)
        );
    }
    assert_eq!(
        app.provider.received()[0].headers["authorization"],
        format!("Bearer {PROVIDER_SECRET}")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chunk_crosses_both_functions_before_the_provider_has_finished() {
    let app = App::now("").await;
    let (release, held) = oneshot::channel::<()>();
    let mut held = Some(held);
    app.provider.script(move |_| {
        let event = |json: Value| format!("data: {json}\n\n");
        let first = event(json!({ "choices": [{ "index": 0, "delta": { "content": "early" } }] }));
        let usage = json!({ "prompt_tokens": 12, "completion_tokens": 3 });
        let last = event(json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "stop" }], "usage": usage })) + "data: [DONE]\n\n";
        let chunks = stream::iter([first]).chain(stream::once(held.take().unwrap()).map(move |_| last.clone()));
        ([("content-type", "text/event-stream")], Body::from_stream(chunks.map(Ok::<_, Infallible>))).into_response()
    });
    let cloud = Cloud::start(&app, true, 1).await;
    let chat = json!({ "model": "small", "stream": true, "messages": [{ "role": "user", "content": "ping" }] });
    let mut response = app
        .client
        .at(&cloud.url)
        .request(Method::POST, "/v1/chat/completions")
        .json(&chat)
        .send()
        .await
        .unwrap();

    let mut seen = String::new();
    while !seen.contains("early") {
        seen += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(app.calls("acme").await.is_empty());
    release.send(()).unwrap();
    assert!(response.text().await.unwrap().ends_with("data: [DONE]\n\n"));
    assert_eq!(app.calls("acme").await[0].token_count, 15);
}

#[tokio::test(flavor = "multi_thread")]
async fn after_kill_9_under_load_every_answer_is_audited_and_the_books_balance() {
    let (data, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    provider.delay(Duration::from_millis(40));
    let mut dev =
        Dev::start(data.path(), Some(&BASE_CONFIG.replace("MOCK_URL", &provider.url))).await;
    let received = Arc::new(Mutex::new(BTreeSet::new()));
    let load = (0..8).map(|_| {
        let (client, received) = (dev.client.clone(), received.clone());
        tokio::spawn(async move {
            for _ in 0..500 {
                let request = client
                    .request(Method::POST, "/mcp")
                    .json(&call_message("execute_prompt", json!({ "prompt": "ping" })));
                let Ok(reply) = Reply::try_to(request).await else { break };
                received
                    .lock()
                    .unwrap()
                    .insert(reply.answer()["audit"]["id"].as_str().unwrap().to_owned());
            }
        })
    });
    let load: Vec<_> = load.collect();
    provider.reached(40).await;
    // So that some call is surely in flight.
    provider.delay(Duration::from_secs(60));
    provider.reached(provider.calls() + 1).await;
    dev.child.kill().await.unwrap();
    join_all(load).await.into_iter().for_each(Result::unwrap);

    provider.delay(Duration::ZERO);
    let dev = Dev::start(data.path(), None).await;
    dev.client.prompt("ping").await.answer();
    assert_eq!(dev.run(&["reconcile"]).await.0, 0);

    let file = std::fs::read_dir(data.path())
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .find(|path| path.extension().is_some_and(|kind| kind == "db"));
    let later = Clock::new(|| jiff::Timestamp::now() + limits::STREAMED_CALL + limits::GRACE);
    let books = Books::new(Engine::open(&file.unwrap()).unwrap().store(), later);
    let checked = books.reconcile(&id("dev")).await.unwrap();
    assert_eq!((checked.problems, checked.held_usd), (vec![], id("0")));
    let audit: Vec<AuditItem> =
        futures::TryStreamExt::try_collect(books.store.audit_log(&id("dev"))).await.unwrap();
    assert!(audit.iter().any(|item| item.error == Some(Code::Abandoned)));
    assert!(
        received.lock().unwrap().is_subset(&audit.iter().map(|item| item.id.to_string()).collect())
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn no_log_or_table_holds_a_key_a_secret_or_a_prompt() {
    const PROMPT: &str = "marker-prompt-7f3a";
    let (data, provider) = (tempfile::tempdir().unwrap(), Provider::start().await);
    let dev = Dev::start(data.path(), Some(&BASE_CONFIG.replace("MOCK_URL", &provider.url))).await;
    let (_, made) = dev
        .run(&["keys", "create", "--account", "acme", "--owner", "author", "--max-requests", "3"])
        .await;
    let made: Value = serde_json::from_str(&made).unwrap();
    let (key, key_id) = (made["key"].as_str().unwrap(), made["id"].as_str().unwrap());
    let client = dev.client.bearer(key);

    let mut replies = vec![client.prompt(PROMPT).await];
    assert_eq!(
        dev.run(&["credits", "add", "--account", "acme", "100", "--reference", "first"]).await.0,
        0
    );
    replies.push(client.prompt(PROMPT).await);
    provider.script(|_| {
        (
            axum::http::StatusCode::BAD_REQUEST,
            axum::Json(json!({ "error": { "message": PROVIDER_SECRET } })),
        )
            .into_response()
    });
    replies.push(client.prompt(PROMPT).await);
    replies.push(client.call(PROMPT, json!({})).await);
    replies.push(client.post("/v1/keys", json!({})).await);
    assert_eq!(dev.run(&["keys", "update", key_id, "--max-requests", "2"]).await.0, 0);
    replies.push(client.prompt(PROMPT).await);
    assert_eq!(dev.run(&["keys", "revoke", key_id]).await.0, 0);
    replies.push(client.prompt(PROMPT).await);
    replies.push(client.bearer(&format!("{key}0")).prompt(PROMPT).await);
    let statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    assert_eq!(statuses, [402, 200, 200, 200, 403, 429, 401, 401]);
    assert!(
        replies
            .iter()
            .all(|reply| !reply.text.contains(key) && !reply.text.contains(PROVIDER_SECRET))
    );

    let files = std::fs::read_dir(data.path()).unwrap().map(|entry| entry.unwrap().path());
    let kept = files.filter(|path| {
        [".db", ".log"]
            .iter()
            .any(|kind| path.file_name().unwrap().to_string_lossy().contains(kind))
    });
    let everything: String = kept
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned())
        .collect();
    assert!(everything.contains(key_id) && everything.contains(r#""message":"call""#));
    for marker in [&key["vd_key_".len()..], PROVIDER_SECRET, PROMPT] {
        assert!(!everything.contains(marker), "{marker}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn embeddings_pass_through_their_function_in_any_number() {
    let model = "models.e = { kind = 'embedding', input_usd_per_million = '1' }";
    let app =
        App::now(&format!("[providers.v]\ntype = 'openai'\nbase_url = 'MOCK_URL'\n{model}")).await;
    app.provider.script(|request| {
        let vector = format!(r#"{{"embedding":[{}]}}"#, ["-0.012345678901234567"; 8192].join(","));
        let inputs = request.body["input"].as_array().unwrap().len();
        format!(r#"{{"data":[{}]}}"#, vec![vector; inputs].join(",")).into_response()
    });
    let cloud = Cloud::start(&app, true, 1).await;
    // The most that is invoked plainly, the fewest that is streamed, and more than 6 MB.
    for inputs in [17, 18, 40] {
        let request = json!({ "model": "e", "input": vec!["a"; inputs] });
        let answer = app.client.at(&cloud.url).post("/v1/embeddings", request).await.answer();
        assert_eq!(answer["data"].as_array().unwrap().len(), inputs);
    }
}
