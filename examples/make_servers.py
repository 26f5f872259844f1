"""Write made-up answers to MCP's `tools/list` to servers/, a file for each of 12 servers."""

import json
from pathlib import Path

SERVERS = {
    "billing": "invoice refund subscription payment",
    "calendar": "meeting reminder room holiday",
    "chat": "message channel poll reaction",
    "cloud": "server bucket database certificate",
    "code": "repository branch issue release",
    "crm": "customer lead deal quote",
    "drive": "file folder spreadsheet presentation",
    "helpdesk": "ticket article survey macro",
    "mail": "email draft filter signature",
    "monitoring": "alert dashboard incident metric",
    "staff": "employee vacancy timesheet payslip",
    "travel": "flight hotel taxi expense",
}
ACTIONS = {
    "create": "Create, add or book a new {}.",
    "get": "Show the details of one {}.",
    "search": "Find and list every {} that matches a query.",
    "update": "Change or edit an existing {}.",
    "delete": "Delete, remove or cancel one {}.",
}

Path("servers").mkdir(exist_ok=True)
for server, things in SERVERS.items():
    tools = [
        {"name": f"{action}_{thing}", "description": text.format(thing), "inputSchema": {"type": "object"}}
        for thing in things.split()
        for action, text in ACTIONS.items()
    ]
    Path(f"servers/{server}.json").write_text(json.dumps({"tools": tools}, indent=2))
