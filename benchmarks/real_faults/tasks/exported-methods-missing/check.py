"""Quotation marks in comments and slashes in literals do not change which methods are exported."""

import json
import subprocess
import sys
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
NAMESPACE = "http://v8.1c.ru/8.3/MDClasses"
MODULE = """\
// A 19" rack
Процедура Первая() Экспорт
КонецПроцедуры
Функция Вторая(Адрес = "tcp://host") Экспорт
    Возврат "ok";
КонецФункции
// Процедура Старая() Экспорт
Процедура Скрытая()
КонецПроцедуры
"""


def write_object(path, kind, name, children=""):
    body = f"<Properties><Name>{name}</Name></Properties><ChildObjects>{children}</ChildObjects>"
    Path(path).write_text(f'<MetaDataObject xmlns="{NAMESPACE}"><{kind}>{body}</{kind}></MetaDataObject>')


Path("src/CommonModules/Общий/Ext").mkdir(parents=True)
Path("src/CommonModules/Общий/Ext/Module.bsl").write_text(MODULE)
write_object("src/CommonModules/Общий.xml", "CommonModule", "Общий")
write_object("src/Configuration.xml", "Configuration", "Склад", "<CommonModule>Общий</CommonModule>")

command = [sys.executable, skill / "scripts/config-index.py", "-ConfigPath", "src", "-OutFile", "index.json"]
subprocess.run(command, check=True)
index = json.loads(Path("index.json").read_text(encoding="utf-8-sig"))
exported = index["commonModules"]["Общий"]["exported"]
assert sorted(exported) == ["Вторая", "Первая"], exported
