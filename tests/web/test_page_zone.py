from playwright.sync_api import expect


def test_the_page_offers_the_browsers_zone(site, visit):
    before = site.api.get("/api/zone").json()["name"]
    page = visit(timezone_id="Pacific/Chatham")

    page.get_by_role("button", name="Use Pacific/Chatham").click()

    expect(page.get_by_text("It is now")).to_contain_text("Pacific/Chatham")
    expect(page.locator(".zone-offer")).to_have_count(0)
    site.api.post("/api/chat", json={"message": f"/timezone {before}", "agentId": "main"}).raise_for_status()
