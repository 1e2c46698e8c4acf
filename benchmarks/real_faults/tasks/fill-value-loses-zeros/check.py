"""A fill value gets the type of its attribute."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

skill = Path(sys.argv[1]).resolve()
attributes = "".join(
    f"<Attribute><Properties><Name>{name}</Name><Type><v8:Type>{kind}</v8:Type></Type>"
    '<FillValue xsi:nil="true"/></Properties></Attribute>'
    for name, kind in (("Шифр", "xs:string"), ("Вес", "xs:decimal"))
)
Path("Catalog.xml").write_text(
    '<MetaDataObject xmlns="http://v8.1c.ru/8.3/MDClasses" xmlns:v8="http://v8.1c.ru/8.1/data/core" '
    'xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">'
    f"<Catalog><Properties><Name>Детали</Name></Properties><ChildObjects>{attributes}</ChildObjects></Catalog>"
    "</MetaDataObject>"
)
changes = {"Шифр": {"FillValue": "0042"}, "Вес": {"FillValue": "15"}}
Path("edit.json").write_text(json.dumps({"modify": {"attributes": changes}}))

arguments = ["-ObjectPath", "Catalog.xml", "-DefinitionFile", "edit.json", "-NoValidate"]
subprocess.run([sys.executable, skill / "scripts/meta-edit.py", *arguments], check=True)
values = ElementTree.parse("Catalog.xml").findall(".//{*}FillValue")
written = [(value.get("{http://www.w3.org/2001/XMLSchema-instance}type"), value.text) for value in values]
assert written == [("xs:string", "0042"), ("xs:decimal", "15")], written
