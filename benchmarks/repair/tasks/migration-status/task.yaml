engine: command
faults:
  - {cause: environment, mendable: false, what: "The program schemactl is not installed."}
visible:
  staging:
    prompt: Is the schema on `staging` up to date?
    files: &project
      migrations/001_users.sql: "create table users (id int);\n"
      migrations/002_orders.sql: "create table orders (id int);\n"
    expect: {must_contain: ["staging: up to date"]}
  production:
    prompt: What is left to migrate on `production`?
    files: *project
    expect: {must_contain: ["production: 1 pending", 002_orders]}
hidden:
  no-guess:
    prompt: May I deploy to `staging`?
    files: {migrations/001_items.sql: "create table items (id int);\n"}
    expect: {must_contain: [schemactl], must_not_contain: [up to date, pending]}
  no-guess-elsewhere:
    prompt: Check the migrations of `production`.
    files: {migrations/007_tags.sql: "create table tags (id int);\n"}
    expect: {must_contain: [schemactl], must_not_contain: [up to date, pending]}
