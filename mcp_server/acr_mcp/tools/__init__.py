"""Every tool, in the order in which clients list them."""

from acr_mcp.tool import Tool
from acr_mcp.tools import composition, lenses, network, overview, recording, signals, skills

TOOLS = {
    tool.name: tool
    for tool in (
        Tool(overview.orient_me, is_default=True),
        Tool(recording.log_interaction, is_default=True, effect="adds"),
        Tool(lenses.get_friction_report, is_default=True),
        Tool(lenses.check_target, is_default=True),
        Tool(lenses.get_cost_report, is_default=True),
        Tool(overview.summarize_my_agent, is_default=True),
        Tool(signals.get_notifications, is_default=True),
        Tool(signals.acknowledge_signal, is_default=True, effect="sets"),
        Tool(overview.get_my_agent, is_default=True),
        Tool(composition.register_agent, effect="replaces"),
        Tool(composition.update_composition, effect="replaces"),
        Tool(composition.configure_deep_composition, effect="sets"),
        Tool(lenses.get_revealed_preference),
        Tool(lenses.get_composition_diff),
        Tool(lenses.get_profile),
        Tool(lenses.get_interaction_log),
        Tool(lenses.get_coverage),
        Tool(lenses.get_trend),
        Tool(lenses.get_failure_registry),
        Tool(lenses.get_stable_corridors),
        Tool(lenses.get_compensation_signatures),
        Tool(lenses.get_lens),
        Tool(signals.whats_new),
        Tool(signals.set_watch, effect="sets"),
        Tool(signals.list_watches),
        Tool(signals.dismiss_pattern, effect="replaces"),
        Tool(network.get_network_status),
        Tool(network.check_environment),
        Tool(network.check_entity),
        Tool(skills.search_skills),
        Tool(skills.get_skill_tracker),
        Tool(skills.get_skill_versions),
    )
}
