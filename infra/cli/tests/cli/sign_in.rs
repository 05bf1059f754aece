use std::{collections::HashMap, process::Stdio};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use url::Url;

use crate::desk::{Desk, word};

/// The pair in RFC 7636, appendix B.
const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";

/// Fills in the issuer's page as a browser would, and returns where it is sent next.
async fn authorize(page: &str, member: &str) -> Url {
    let web = meterline_clients::http::client();
    assert!(web.get(page).send().await.unwrap().text().await.unwrap().contains("<form"));
    let reply = web.post(page).form(&[("member", member)]).send().await.unwrap();
    reply.headers()["location"].to_str().unwrap().parse().unwrap()
}

pub async fn login(desk: &Desk, options: &str, member: &str) {
    let mut command = desk.command(&format!("login --port 0 {options}"));
    let mut child = command.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = lines.next_line().await.unwrap().unwrap();
    let back = authorize(line.strip_prefix("Sign in at ").expect(&line), member).await;
    let stray = meterline_clients::http::client().get(back.join("?code=x&state=other").unwrap());
    assert_eq!(stray.send().await.unwrap().status(), 400);
    assert_eq!(meterline_clients::http::client().get(back).send().await.unwrap().status(), 200);
    assert!(child.wait().await.unwrap().success());
}

#[tokio::test]
async fn calls_are_the_signed_in_members_until_logout() {
    let desk = Desk::new().await;
    login(&desk, "--no-browser", "colleague").await;
    assert_eq!(desk.json("call query_usage").await["account"], "acme");
    assert_eq!(desk.audit("--account acme --member colleague").await.len(), 1);
    desk.json("logout").await;
    desk.refuses("call query_usage", "give --key").await;
}

#[tokio::test]
async fn code_works_once_and_only_with_its_verifier() {
    let desk = Desk::empty().await;
    let (host, web) = (desk.dev("").await, meterline_clients::http::client());
    let get = async |url: String| web.get(url).send().await.unwrap().json::<Value>().await.unwrap();
    let resource = get(format!("{}/.well-known/oauth-protected-resource", host.url)).await;
    let issuer = word(&resource["authorization_servers"][0]);
    let server = get(format!("{issuer}/.well-known/oauth-authorization-server")).await;
    assert_eq!(server["issuer"], issuer);

    let page = |redirect: &str| {
        let query = [
            ("response_type", "code"),
            ("redirect_uri", redirect),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
        ];
        Url::parse_with_params(&word(&server["authorization_endpoint"]), query).unwrap()
    };
    for (redirect, local) in [
        ("http://localhost:1/back", true),
        ("https://example.com/", false),
        ("http://localhost.example.com/", false),
        ("http://localhost@example.com/", false),
    ] {
        let client = json!({ "redirect_uris": [redirect] });
        let registered = web.post(word(&server["registration_endpoint"])).json(&client).send();
        assert_eq!(registered.await.unwrap().status().is_success(), local);
        let signed_in = web.post(page(redirect)).form(&[("member", "dev")]).send();
        assert_eq!(signed_in.await.unwrap().status().is_redirection(), local);
    }

    let code = async || {
        let back = authorize(page("http://localhost:1/back").as_str(), "newcomer").await;
        HashMap::<_, _>::from_iter(back.query_pairs().into_owned()).remove("code").unwrap()
    };
    let exchange = async |code: &str, verifier: &str| {
        let form =
            [("grant_type", "authorization_code"), ("code", code), ("code_verifier", verifier)];
        let reply = web.post(word(&server["token_endpoint"])).form(&form).send().await.unwrap();
        reply.json::<Value>().await.unwrap()
    };
    assert_eq!(exchange(&code().await, "another").await["error"], "invalid_grant");
    let code = code().await;
    let token = word(&exchange(&code, VERIFIER).await["access_token"]);
    assert_eq!(exchange(&code, VERIFIER).await["error"], "invalid_grant");
    assert_eq!(host.account(&token).await["balance"], "500");
}

#[tokio::test]
async fn token_is_good_only_for_its_own_data_folder() {
    let (desk, other) = (Desk::new().await, Desk::new().await);
    let call = format!("call query_usage --key {}", desk.token("author").await);
    desk.json(&call).await;
    other.refuses(&call, "Authentication required").await;
}

#[tokio::test]
async fn sign_up_that_a_file_turned_off_stays_off() {
    let desk = Desk::empty().await;
    desk.apply("sign_up.enabled = false").await;
    let refused = desk.dev("").await.account(&desk.token("newcomer").await).await;
    assert_eq!(refused["error"]["code"], "forbidden");
}
