"""Keys and operation names work in any case, as they do in the PowerShell script."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

skill = Path(sys.argv[1]).resolve()
Path("Sales.xml").write_text(
    '<MetaDataObject xmlns="http://v8.1c.ru/8.3/MDClasses" xmlns:xr="http://v8.1c.ru/8.3/xcf/readable" '
    'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
    "<Subsystem><Properties><Name>Sales</Name><Content/></Properties><ChildObjects/></Subsystem></MetaDataObject>"
)
operations = [
    {"operation": "add-content", "value": "Catalog.Plain"},
    {"OPERATION": "ADD-CONTENT", "Value": "Document.MixedCase"},
]
Path("edit.json").write_text(json.dumps(operations))

arguments = ["-SubsystemPath", "Sales.xml", "-DefinitionFile", "edit.json", "-NoValidate"]
subprocess.run([sys.executable, skill / "scripts/subsystem-edit.py", *arguments], check=True)
content = [item.text for item in ElementTree.parse("Sales.xml").findall(".//{*}Content/{*}Item")]
assert content == ["Catalog.Plain", "Document.MixedCase"], content
