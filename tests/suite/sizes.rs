//! The stated sizes: input at a limit works, and input past it is refused by name, uncharged.

use axum::{Json, response::IntoResponse};
use meterline_tests::{App, Provider, Reply, call_message, completion};
use reqwest::Method;
use serde_json::{Value, json};

use crate::servers::act_as_server;

const MB: usize = 1 << 20;

const PROMPT: &str = r#"
[accounts.acme.prompts.p]
owner = "author"
production = "v1"
versions.v1.user = "{{text}}"
"#;

/// Each route with a model call, in which `DATA` may be any JSON, and the depth and the number of
/// the values around it.
const ROUTES: [(&str, &str, usize, usize); 5] = [
    (
        "/mcp",
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute_prompt","arguments":{"prompt":"a"},"_meta":{"a":DATA}}}"#,
        3,
        9,
    ),
    ("/v1/prompts/p/execute", r#"{"variables":{"text":"[\"{,\\","a":DATA}}"#, 2, 3),
    (
        "/v1/chat/completions",
        r#"{"messages":[{"role":"user","content":"a"}],"metadata":{"a":DATA}}"#,
        2,
        6,
    ),
    (
        "/v1/messages",
        r#"{"max_tokens":9,"messages":[{"role":"user","content":"a"}],"metadata":{"a":DATA}}"#,
        2,
        7,
    ),
    ("/v1/responses", r#"{"input":"a","metadata":{"a":DATA}}"#, 2, 3),
];

async fn send(app: &App, path: &str, body: String) -> Reply {
    Reply::to(app.client.request(Method::POST, path).body(body)).await
}

#[track_caller]
fn assert_refused(reply: &Reply, limit: &str) {
    assert!(!reply.is_answer() && reply.message().contains(limit), "{:.300}", reply.text);
}

/// `body` makes a route's request, at the limit or one past it.
async fn check_each_route(limit: &str, body: impl Fn(&str, usize, usize, usize) -> String) {
    let app = App::with(PROMPT).await;
    for (path, request, depth, values) in ROUTES {
        send(&app, path, body(request, depth, values, 0)).await.answer();
        assert_refused(&send(&app, path, body(request, depth, values, 1)).await, limit);
    }
    assert_eq!((app.provider.calls(), app.calls("acme").await.len()), (5, 5));
}

#[tokio::test]
async fn a_body_may_be_4_mb() {
    check_each_route("4 MB", |request, _, _, past| {
        let request = request.replace("DATA", "0");
        " ".repeat(4 * MB + past - request.len()) + &request
    })
    .await;
}

#[tokio::test]
async fn json_may_be_64_deep() {
    check_each_route("limit of 64", |request, around, _, past| {
        let depth = 64 + past - around;
        request.replace("DATA", &("[".repeat(depth) + &"]".repeat(depth)))
    })
    .await;
}

#[tokio::test]
async fn json_may_have_100_000_values() {
    check_each_route("100001 values, and the limit is 100000", |request, _, around, past| {
        let items = vec!["[ ]"; 100_000 + past - around - 1];
        request.replace("DATA", &format!("[{}]", items.join(",")))
    })
    .await;
}

#[tokio::test]
async fn json_inside_a_string_cannot_get_round_those_limits() {
    let app = App::with(PROMPT).await;
    let deep = "[".repeat(100) + &"]".repeat(100);
    for key in ["$serde_json::private::RawValue", r"\u0024serde_json::private::RawValue"] {
        for (path, request, ..) in ROUTES {
            let body = request.replace("DATA", &format!(r#"{{"{key}":"{deep}"}}"#));
            assert_refused(&send(&app, path, body).await, "Parse error");
        }
    }
}

#[tokio::test]
async fn the_arguments_of_translated_tool_calls_may_have_100_000_values_together() {
    let app = App::start().await;
    app.grant("acme", "10000").await;
    let request = |past: usize| {
        let turns = [49_998, 49_998 + past].into_iter().enumerate().flat_map(|(n, zeros)| {
            let (id, arguments) = (format!("c{n}"), json!({ "a": vec![0; zeros] }).to_string());
            [
                json!({ "type": "function_call", "call_id": id, "name": "f", "arguments": arguments }),
                json!({ "type": "function_call_output", "call_id": id, "output": "done" }),
            ]
        });
        json!({ "input": Value::from_iter(turns), "store": false })
    };
    app.client.post("/v1/responses", request(0)).await.answer();
    assert_refused(&app.client.post("/v1/responses", request(1)).await, "100001 JSON values");
    assert_eq!(app.provider.calls(), 1);
}

#[tokio::test]
async fn a_prompt_may_be_1_mb_however_it_is_given() {
    let app = App::with(PROMPT).await;
    let requests = |text: &str| {
        [
            ("/mcp", call_message("execute_prompt", json!({ "prompt": text }))),
            ("/v1/prompts/p/execute", json!({ "variables": { "text": text } })),
        ]
    };
    let text = " ".repeat(MB - 1) + "a";
    for (path, body) in requests(&text) {
        app.client.post(path, body).await.answer();
    }
    for (path, body) in requests(&(text + "a")) {
        assert_refused(&app.client.post(path, body).await, "1 MB");
    }
    assert_eq!(app.calls("acme").await.len(), 2);
}

#[tokio::test]
async fn a_model_routes_text_may_fill_its_body() {
    let app = App::with("accounts.acme.policies.p.screen = \"off\"").await;
    app.grant("acme", "10000").await;
    for (local, megabytes) in [(false, 4), (true, 32)] {
        let client =
            app.client.at(&app.router(meterline_router::Options { local, ..app.options() }).await);
        let body = |bytes| json!({ "model": "p", "input": "a".repeat(bytes) });
        client.post("/v1/responses", body(megabytes * MB - 100)).await.answer();
        let refused = client.post("/v1/responses", body(megabytes * MB)).await;
        assert!(refused.status == 413 && refused.text.contains(&format!("{megabytes} MB")));
    }
}

#[tokio::test]
async fn an_answer_of_2_mb_replays_and_a_longer_one_is_not_charged() {
    let app = App::start().await;
    app.provider.script(|_| completion(&"a".repeat(2 * MB), 12, 3));
    let message = call_message("execute_prompt", json!({ "prompt": "ping" }));
    for replayed in [false, true] {
        let answer = app.client.rpc(message.clone()).await.answer();
        let length = answer["result"]["content"].as_str().unwrap().len();
        assert_eq!((length, &answer["meter"]["replayed"]), (2 * MB, &json!(replayed)));
    }
    app.provider.script(|_| completion(&"a".repeat(2 * MB + 1), 12, 3));
    assert_refused(&app.client.prompt("ping").await, "2 MB");
    assert_eq!(app.client.get("/v1/account").await.json["balance"], "999.9982");
}

#[tokio::test]
async fn a_batch_may_have_100_items() {
    let app = App::start().await;
    let ping = json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" });
    assert_eq!(app.client.rpc(vec![ping; 100].into()).await.json[99]["result"], json!({}));
    let call = call_message("execute_prompt", json!({ "prompt": "ping" }));
    assert_refused(&app.client.rpc(vec![call; 101].into()).await, "1 to 100 items");
    assert_eq!(app.provider.calls(), 0);
}

#[tokio::test]
async fn an_id_may_be_1024_bytes() {
    let app = App::start().await;
    let call = |bytes: usize| {
        let mut message = call_message("execute_prompt", json!({ "prompt": "ping" }));
        message["id"] = "a".repeat(bytes - 2).into();
        message
    };
    assert_eq!(app.client.rpc(call(1024)).await.json["id"], call(1024)["id"]);
    assert_refused(&app.client.rpc(call(1025)).await, "1024 bytes");
    assert_eq!(app.anonymous.rpc(call(1025)).await.json["id"], Value::Null);
    assert_eq!(app.provider.calls(), 1);
}

#[tokio::test]
async fn a_longer_progress_token_is_not_sent_back() {
    let chain = "[accounts.acme.tools.twice]\ndescription = 'Twice.'\nsteps = [{ prompt = 'p' }, { prompt = 'p' }]";
    let app = App::with(&[PROMPT, chain].concat()).await;
    let client = app.client.with("accept", "application/json, text/event-stream");
    for (bytes, notified) in [(1024, true), (1025, false)] {
        let mut message = call_message("twice", json!({ "text": "ping" }));
        message["params"]["_meta"] = json!({ "progressToken": "a".repeat(bytes) });
        let text = client.rpc(message).await.text;
        assert_eq!((text.contains("pong"), text.contains("progressToken")), (true, notified));
    }
}

#[tokio::test]
async fn large_bodies_take_turns_and_small_ones_never_wait() {
    use tokio::io::AsyncWriteExt;
    let data = tempfile::tempdir().unwrap();
    let dev = meterline_tests::Dev::start(data.path(), None).await;
    let (address, key) = (dev.client.url.trim_start_matches("http://"), dev.client.token());
    let mut uploads = Vec::new();
    for _ in 0..3 {
        let mut socket = tokio::net::TcpStream::connect(address).await.unwrap();
        let head = format!(
            "POST /v1/responses HTTP/1.1\r\nhost: {address}\r\nx-api-key: {key}\r\n\
             content-length: {}\r\n\r\n",
            32 * MB
        );
        // More than a socket holds, so the write ends only once the body has its turn.
        socket.write_all((head + &" ".repeat(24 * MB)).as_bytes()).await.unwrap();
        uploads.push(socket);
    }
    let ask = |bytes| json!({ "input": "a".repeat(bytes), "max_output_tokens": 16 });
    let mut large = Box::pin(dev.client.post("/v1/responses", ask(100_000)));
    dev.client.post("/v1/responses", ask(10)).await.answer();
    assert!(tokio::time::timeout(std::time::Duration::from_millis(500), &mut large).await.is_err());
    uploads.pop();
    large.await.answer();
}

const VECTORS: &str = "[providers.vectors]\ntype = 'openai'\nbase_url = 'MOCK_URL'\n\
                       models.e = { kind = 'embedding', input_usd_per_million = '1' }";

#[tokio::test]
async fn an_embeddings_request_may_have_2048_inputs_and_8192_dimensions() {
    let app = App::with(VECTORS).await;
    app.provider.script(|_| Json(json!({ "data": vec![json!({}); 2048] })).into_response());
    let embed = async |inputs, dimensions: usize, user: usize| {
        let (input, user) = (vec!["a"; inputs], "u".repeat(user));
        let body = json!({ "model": "e", "input": input, "dimensions": dimensions, "user": user });
        app.client.post("/v1/embeddings", body).await
    };
    embed(2048, 8192, 1022).await.answer();
    assert_refused(&embed(2049, 8192, 1).await, "1 to 2048 inputs");
    assert_refused(&embed(2048, 8193, 1).await, "1 to 8192");
    assert_refused(&embed(2048, 8192, 1023).await, "too long");
    assert_eq!(app.provider.calls(), 1);
}

#[tokio::test]
async fn an_embeddings_request_may_have_any_number_of_token_ids_but_not_of_other_values() {
    let app = App::with(VECTORS).await;
    app.provider.script(|_| Json(json!({ "data": vec![json!({}); 40] })).into_response());
    let embed = async |body: Value| app.client.post("/v1/embeddings", body).await;
    embed(json!({ "model": "e", "input": vec![vec![7; 4000]; 40] })).await.answer();
    let fields = (0..100_000).map(|n| (format!("f{n}"), json!(0)));
    for body in [
        json!({ "model": "e", "input": vec!["a"; 100_000] }),
        json!({ "model": "e", "input": vec![[7]; 100_000] }),
        fields.collect(),
    ] {
        assert_refused(&embed(body).await, "the limit is 100000");
    }
    assert_eq!(app.provider.calls(), 1);
}

#[tokio::test]
async fn embeddings_over_32_mb_are_not_charged() {
    let app = App::with(VECTORS).await;
    for (past, fits) in [(1, false), (0, true)] {
        let answer = r#"{"data":[{}]}"#;
        let answer = " ".repeat(32 * MB + past - answer.len()) + answer;
        app.provider.script(move |_| answer.clone().into_response());
        let reply = app.client.post("/v1/embeddings", json!({ "model": "e", "input": "a" })).await;
        assert_eq!((reply.is_answer(), reply.message().contains("32 MB")), (fits, !fits));
        assert_eq!(app.client.get("/v1/account").await.json["balance"] == "1000", !fits);
    }
}

#[tokio::test]
async fn a_response_may_name_2000_stored_items() {
    let app = App::start().await;
    for (count, words) in [(2000, "nothing stored"), (2001, "more than 2000")] {
        let items = (0..count).map(|n| json!({ "type": "item_reference", "id": format!("m{n}") }));
        let body = json!({ "input": Value::from_iter(items) });
        assert_refused(&app.client.post("/v1/responses", body).await, words);
    }
}

fn server_tool(name: &str, description: &str) -> Value {
    json!({ "name": name, "description": description, "inputSchema": { "type": "object" } })
}

fn server_config(server: &Provider) -> String {
    format!(
        "accounts.acme.allow_tools = ['s__*']\n[servers.s]\nurl = '{}'\ncredits = 1",
        server.url
    )
}

#[tokio::test]
async fn a_servers_result_may_be_2_mb_and_its_message_6() {
    let server = Provider::start().await;
    act_as_server(&server, vec![server_tool("a", "")], |request| {
        let size =
            |name: &str| request.body["params"]["arguments"][name].as_u64().unwrap() as usize;
        let result = format!(r#"{{"content":[]{}}}"#, " ".repeat(size("result") - 14));
        let message = format!(r#"{{"id":{},"result":{result}}}"#, request.body["id"]);
        let padding = " ".repeat(size("message").saturating_sub(message.len()));
        ([("content-type", "application/json")], message + &padding).into_response()
    });
    let app = App::with(&server_config(&server)).await;
    for (result, message, code) in
        [(2 * MB, 6 * MB, ""), (2 * MB + 1, 0, "too_large"), (14, 6 * MB + 1, "too_large")]
    {
        let sizes = json!({ "result": result, "message": message });
        assert_eq!(app.client.post("/v1/tools/s__a", sizes).await.code(), code);
    }
    assert_eq!(app.client.get("/v1/account").await.json["balance"], "999");
}

#[tokio::test]
async fn a_server_may_list_2000_tools_in_5_mb_and_each_in_128_kb() {
    let (app, server) = (App::start().await, Provider::start().await);
    let many = (0..2001).map(|n| server_tool(&format!("t{n}"), "")).collect();
    for tools in [many, vec![server_tool("a", &" ".repeat(5 * MB))]] {
        act_as_server(&server, tools, |_| unreachable!());
        let refused = app.try_apply(&server_config(&server)).await.unwrap_err().to_string();
        assert!(refused.contains("over 2000 tools, or over 5 MB"), "{refused}");
    }
    let tools = [("a", 127), ("b", 128)].map(|(name, kb)| server_tool(name, &" ".repeat(kb << 10)));
    act_as_server(&server, tools.into(), |_| unreachable!());
    app.apply(&server_config(&server)).await;
    let client = app.client.at(&app.router(app.options()).await);
    let listed = client.ask("tools/list").await.text;
    assert!(listed.contains("s__a") && !listed.contains("s__b"));
}
