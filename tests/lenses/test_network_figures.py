"""The four lenses that show the network's figures get them at each request, stored or not."""

from tests.lenses.support import NOW, Subject, call, pick


def test_the_networks_figures_reach_each_lens(server):
    agents = [Subject(server) for _ in range(5)]
    me = agents[0]
    for agent in agents:
        ms = 200 if agent is me else 100
        statuses = ("failure", *["success"] * 9)
        agent.send(
            *(
                call(n, status=s, ms=ms, host="codex", receipt_id=f"{agent.id}{n}")
                for n, s in enumerate(statuses)
            )
        )
    assert me.lens("friction")["top_targets"][0]["network"]["summary"] == "you are the baseline"
    server.run_steps(now=NOW)

    stored, split = (me.lens("friction", scope="week", **asked) for asked in ({}, {"split": "host"}))
    assert stored["served_from"] == "table"
    for body in (stored, split, *split["split"]["groups"]):
        assert pick(body["top_targets"][0], "vs_baseline", "baseline_median_ms") == (2, 100)
    assert pick(me.lens("target")["network"], "agent_count", "median_duration_ms") == (5, 100)
    assert me.lens("receipts", receipt_id=f"{me.id}3")["baseline"]["latency_ratio"] == 2
    assert me.lens("compensation")["patterns"][0]["fleet_agent_count"] == 5
