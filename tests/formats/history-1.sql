BEGIN TRANSACTION;
CREATE TABLE error_codes (
    site TEXT NOT NULL REFERENCES sites ON DELETE CASCADE,
    operation TEXT NOT NULL,
    status INTEGER NOT NULL,
    code TEXT NOT NULL
);
INSERT INTO "error_codes" VALUES('shop','get_me',401,'AUTH_REQUIRED');
CREATE TABLE operations (
    site TEXT NOT NULL REFERENCES sites ON DELETE CASCADE,
    name TEXT NOT NULL,
    method TEXT NOT NULL,
    path TEXT NOT NULL,
    effect TEXT NOT NULL,
    summary TEXT NOT NULL,
    seen_on TEXT NOT NULL,
    missed_runs INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (site, name)
);
INSERT INTO "operations" VALUES('shop','list_customers','GET','/api/customers','read','List customers','2027-01-15',0,'{"origin":"http://shop.example","tag":"customers","evidence":{"observed":2},"binding":{},"responses":[{"status":200,"samples":2,"content":{"application/json":{"type":"object","properties":{"items":{"type":"array","items":{"$ref":"#/$defs/Customer"}},"total":{"type":"integer"}}}}}],"security":["bearer"],"controls":["Search"],"pages":["Customers"]}');
INSERT INTO "operations" VALUES('shop','create_customer','POST','/api/customers','write','Create a customer','2027-01-15',0,'{"origin":"http://shop.example","tag":"customers","evidence":{"held":1},"binding":{},"body":{"application/json":{"type":"object","properties":{"name":{"type":"string"},"email":{"type":"string","format":"email"}}}},"security":["bearer"],"controls":["Create"],"pages":["Customers"]}');
INSERT INTO "operations" VALUES('shop','delete_customer','DELETE','/api/customers/{customer_id}','write','Delete a customer','2027-01-15',0,'{"origin":"http://shop.example","tag":"customers","evidence":{"held":1},"destructive":true,"binding":{},"security":["bearer"],"links":[{"location":"path","argument":"customer_id","operation":"list_customers","pointer":"/items/0/id"}],"controls":["Delete"],"pages":["Customers"]}');
INSERT INTO "operations" VALUES('shop','get_customer','GET','/api/customers/{customer_id}','read','Get a customer','2027-01-15',0,'{"origin":"http://shop.example","tag":"customers","evidence":{"observed":4},"binding":{},"responses":[{"status":200,"samples":4,"content":{"application/json":{"$ref":"#/$defs/Customer"}}}],"security":["bearer"],"links":[{"location":"path","argument":"customer_id","operation":"list_customers","pointer":"/items/0/id"}]}');
INSERT INTO "operations" VALUES('shop','update_customer','PATCH','/api/customers/{customer_id}','write','Update a customer','2027-01-15',0,'{"origin":"http://shop.example","tag":"customers","evidence":{"held":1},"binding":{},"body":{"application/json":{"type":"object","properties":{"name":{"type":"string"},"email":{"type":"string","format":"email"}}}},"security":["bearer"],"links":[{"location":"path","argument":"customer_id","operation":"list_customers","pointer":"/items/0/id"}],"controls":["Save"],"pages":["Customers"]}');
INSERT INTO "operations" VALUES('shop','list_customer_orders','GET','/api/customers/{customer_id}/orders','read','List the orders of a customer','2027-01-15',0,'{"origin":"http://shop.example","tag":"customers","evidence":{"observed":1},"binding":{},"responses":[{"status":200,"samples":1,"content":{"application/json":{"$ref":"#/$defs/OrderPage"}}}],"security":["bearer"],"links":[{"location":"path","argument":"customer_id","operation":"list_customers","pointer":"/items/0/id"}],"controls":["Orders"],"pages":["Customers"]}');
INSERT INTO "operations" VALUES('shop','login','POST','/api/login','unknown','Sign in','2027-01-15',0,'{"origin":"http://shop.example","tag":"login","evidence":{"observed":1},"binding":{},"body":{"application/json":{"type":"object","properties":{"password":{"type":"string","format":"password"},"username":{"type":"string"}}}},"responses":[{"status":200,"samples":1,"content":{"application/json":{"type":"object","properties":{"accessToken":{"type":"string"}}}}}],"security":["authorization_header"]}');
INSERT INTO "operations" VALUES('shop','get_me','GET','/api/me','read','Get the current user','2027-01-15',0,'{"origin":"http://shop.example","tag":"me","evidence":{"observed":3},"binding":{},"responses":[{"status":200,"samples":2,"content":{"application/json":{"type":"object","properties":{"role":{"type":"string"},"username":{"type":"string"}}}}},{"status":401,"samples":1,"content":{"application/json":{"type":"object","properties":{"error":{"type":"object","properties":{"code":{"type":"string"}}}}}}}],"security":["bearer"]}');
INSERT INTO "operations" VALUES('shop','submit_order_forecast','POST','/api/orders/forecast','unknown','Submit the order forecast','2027-01-15',0,'{"origin":"http://shop.example","tag":"orders","evidence":{"held":4},"binding":{},"body":{"application/json":{"type":"object","properties":{"days":{"type":"integer"}}}},"security":["bearer"],"controls":["Dashboard"],"pages":["Dashboard"]}');
INSERT INTO "operations" VALUES('shop','search_orders','POST','/api/orders/search','read','Search orders','2027-01-15',0,'{"origin":"http://shop.example","tag":"orders","evidence":{"observed":4},"binding":{},"body":{"application/json":{"type":"object","properties":{"page":{"type":"integer"},"state":{"type":"string"}}}},"responses":[{"status":200,"samples":4,"content":{"application/json":{"$ref":"#/$defs/OrderPage"}}}],"security":["bearer"],"controls":["Next","State"],"pages":["Orders"]}');
INSERT INTO "operations" VALUES('shop','get_order','GET','/api/orders/{order_id}','read','Get an order','2027-01-15',0,'{"origin":"http://shop.example","tag":"orders","evidence":{"observed":3},"binding":{},"responses":[{"status":200,"samples":3,"content":{"application/json":{"$ref":"#/$defs/Order"}}}],"security":["bearer"],"links":[{"location":"path","argument":"order_id","operation":"search_orders","pointer":"/items/0/id"},{"location":"path","argument":"order_id","operation":"list_customer_orders","pointer":"/items/0/id"}]}');
INSERT INTO "operations" VALUES('shop','cancel_order','POST','/api/orders/{order_id}/cancel','write','Cancel an order','2027-01-15',0,'{"origin":"http://shop.example","tag":"orders","evidence":{"held":1},"destructive":true,"binding":{},"body":{"application/json":{"type":"object","properties":{"reason":{"type":"string"}}}},"security":["bearer"],"links":[{"location":"path","argument":"order_id","operation":"search_orders","pointer":"/items/0/id"},{"location":"path","argument":"order_id","operation":"list_customer_orders","pointer":"/items/0/id"}],"controls":["Confirm"],"pages":["Orders"]}');
INSERT INTO "operations" VALUES('shop','ship_order','POST','/api/orders/{order_id}/ship','write','Ship an order','2027-01-15',0,'{"origin":"http://shop.example","tag":"orders","evidence":{"held":1},"binding":{},"security":["bearer"],"links":[{"location":"path","argument":"order_id","operation":"search_orders","pointer":"/items/0/id"},{"location":"path","argument":"order_id","operation":"list_customer_orders","pointer":"/items/0/id"}],"controls":["Ship"],"pages":["Orders"]}');
INSERT INTO "operations" VALUES('shop','list_products','GET','/api/products','read','List products','2027-01-15',0,'{"origin":"http://shop.example","tag":"products","evidence":{"observed":2},"binding":{},"responses":[{"status":200,"samples":2,"content":{"application/json":{"type":"object","properties":{"items":{"type":"array","items":{"$ref":"#/$defs/Product"}},"total":{"type":"integer"}}}}}],"security":["bearer"],"controls":["Search"],"pages":["Products"]}');
INSERT INTO "operations" VALUES('shop','create_product','POST','/api/products','write','Create a product','2027-01-15',0,'{"origin":"http://shop.example","tag":"products","evidence":{"held":1},"binding":{},"body":{"application/json":{"type":"object","properties":{"name":{"type":"string"},"category":{"type":"string"},"price":{"type":"integer"},"stock":{"type":"integer"}}}},"security":["bearer"],"controls":["Create"],"pages":["Products"]}');
INSERT INTO "operations" VALUES('shop','delete_product','DELETE','/api/products/{product_slug}','write','Delete a product','2027-01-15',0,'{"origin":"http://shop.example","tag":"products","evidence":{"held":1},"destructive":true,"binding":{},"security":["bearer"],"links":[{"location":"path","argument":"product_slug","operation":"list_products","pointer":"/items/0/slug"}],"controls":["Delete"],"pages":["Products"]}');
INSERT INTO "operations" VALUES('shop','get_product','GET','/api/products/{product_slug}','read','Get a product','2027-01-15',0,'{"origin":"http://shop.example","tag":"products","evidence":{"observed":3},"binding":{},"responses":[{"status":200,"samples":3,"content":{"application/json":{"$ref":"#/$defs/Product"}}}],"security":["bearer"],"links":[{"location":"path","argument":"product_slug","operation":"list_products","pointer":"/items/0/slug"}]}');
INSERT INTO "operations" VALUES('shop','update_product','PATCH','/api/products/{product_slug}','write','Update a product','2027-01-15',0,'{"origin":"http://shop.example","tag":"products","evidence":{"held":1},"binding":{},"body":{"application/json":{"type":"object","properties":{"name":{"type":"string"},"category":{"type":"string"},"price":{"type":"integer"},"stock":{"type":"integer"}}}},"security":["bearer"],"links":[{"location":"path","argument":"product_slug","operation":"list_products","pointer":"/items/0/slug"}],"controls":["Save"],"pages":["Products"]}');
INSERT INTO "operations" VALUES('shop','duplicate_product','GET','/api/products/{product_slug}/duplicate','write','Duplicate a product','2027-01-15',0,'{"origin":"http://shop.example","tag":"products","evidence":{"held":1},"binding":{},"security":["bearer"],"links":[{"location":"path","argument":"product_slug","operation":"list_products","pointer":"/items/0/slug"}],"controls":["Duplicate"],"pages":["Products"]}');
INSERT INTO "operations" VALUES('shop','get_settings','GET','/api/settings','read','Get the settings','2027-01-15',0,'{"origin":"http://shop.example","tag":"settings","evidence":{"observed":1},"binding":{},"responses":[{"status":200,"samples":1,"content":{"application/json":{"type":"object","properties":{"currency":{"type":"string"},"lowStockAt":{"type":"integer"},"shopName":{"type":"string"}}}}}],"security":["bearer"]}');
INSERT INTO "operations" VALUES('shop','update_settings','PUT','/api/settings','write','Update the settings','2027-01-15',0,'{"origin":"http://shop.example","tag":"settings","evidence":{"held":1},"binding":{},"body":{"application/json":{"type":"object","properties":{"currency":{"type":"string"},"lowStockAt":{"type":"integer"},"shopName":{"type":"string"}}}},"security":["bearer"],"controls":["Save"],"pages":["Settings"]}');
INSERT INTO "operations" VALUES('shop','get_stats','GET','/api/stats','read','Get the stats','2027-01-15',0,'{"origin":"http://shop.example","tag":"stats","evidence":{"observed":2},"binding":{},"responses":[{"status":200,"samples":2,"content":{"application/json":{"type":"object","properties":{"lowStock":{"type":"integer"},"ordersByState":{"type":"object","additionalProperties":{"type":"integer"}},"revenue":{"type":"integer"}}}}}],"security":["bearer"]}');
CREATE TABLE parameters (
    site TEXT NOT NULL REFERENCES sites ON DELETE CASCADE,
    operation TEXT NOT NULL,
    name TEXT NOT NULL,
    location TEXT NOT NULL,
    required INTEGER NOT NULL,
    json TEXT NOT NULL
);
INSERT INTO "parameters" VALUES('shop','list_customers','q','query',0,'{"schema":{"type":"string"}}');
INSERT INTO "parameters" VALUES('shop','delete_customer','customer_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','get_customer','customer_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','update_customer','customer_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','list_customer_orders','customer_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','get_order','order_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','cancel_order','order_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','ship_order','order_id','path',1,'{"schema":{"type":"integer"}}');
INSERT INTO "parameters" VALUES('shop','list_products','q','query',0,'{"schema":{"type":"string"}}');
INSERT INTO "parameters" VALUES('shop','delete_product','product_slug','path',1,'{"schema":{"type":"string"}}');
INSERT INTO "parameters" VALUES('shop','get_product','product_slug','path',1,'{"schema":{"type":"string"}}');
INSERT INTO "parameters" VALUES('shop','update_product','product_slug','path',1,'{"schema":{"type":"string"}}');
INSERT INTO "parameters" VALUES('shop','duplicate_product','product_slug','path',1,'{"schema":{"type":"string"}}');
CREATE TABLE publications (
    site TEXT NOT NULL,
    target TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (site, target)
);
INSERT INTO "publications" VALUES('shop','git','0f3a');
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    site TEXT NOT NULL,
    started REAL NOT NULL,  -- seconds since 1970
    ended REAL,
    outcome TEXT NOT NULL,
    message TEXT NOT NULL DEFAULT '',
    operations INTEGER,
    seen INTEGER NOT NULL DEFAULT 0,
    is_first INTEGER NOT NULL DEFAULT 0,
    settings_hash TEXT NOT NULL DEFAULT '',
    delivery_problem TEXT NOT NULL DEFAULT '',
    is_announced INTEGER NOT NULL DEFAULT 0,
    changes TEXT NOT NULL DEFAULT '[]',
    held TEXT NOT NULL DEFAULT '[]',
    screenshot BLOB
);
INSERT INTO "runs" VALUES(1,'shop',1800000000.0,1800000060.0,'ok','',22,22,0,'','',0,'[{"kind":"changed","operation":"get_order","target":"GET /api/orders/{order_id}","field":"reply.total","detail":"it is string, was number","breaking":true}]','[{"operation":"POST /api/orders/forecast","reason":"no word says that it reads","count":2,"rule":"POST /api/orders/forecast"}]',NULL);
INSERT INTO "runs" VALUES(2,'shop',1800086400.0,1800086405.0,'rejected','The password was rejected.',NULL,0,0,'9c1e','',0,'[]','[]',X'89504E47');
CREATE TABLE schemas (
    site TEXT NOT NULL REFERENCES sites ON DELETE CASCADE,
    name TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (site, name)
);
INSERT INTO "schemas" VALUES('shop','Customer','{"type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string"},"email":{"type":"string","format":"email"},"note":{"type":["string","null"]}},"required":["id","name","email","note"]}');
INSERT INTO "schemas" VALUES('shop','Order','{"type":"object","properties":{"id":{"type":"integer"},"customerId":{"type":"integer"},"lines":{"type":"array","items":{"type":"object","properties":{"price":{"type":"integer"},"productSlug":{"type":"string"},"quantity":{"type":"integer"}},"required":["price","productSlug","quantity"]}},"placedAt":{"type":"string","format":"date-time"},"state":{"type":"string"},"total":{"type":"integer"}},"required":["id","customerId","lines","placedAt","state","total"]}');
INSERT INTO "schemas" VALUES('shop','OrderPage','{"type":"object","properties":{"items":{"type":"array","items":{"$ref":"#/$defs/Order"}},"total":{"type":"integer"}},"required":["items","total"]}');
INSERT INTO "schemas" VALUES('shop','Product','{"type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string"},"category":{"type":"string"},"price":{"type":"integer"},"published":{"type":"boolean"},"slug":{"type":"string"},"stock":{"type":"integer"}},"required":["id","name","category","price","published","slug","stock"]}');
CREATE TABLE sites (
    site TEXT PRIMARY KEY,
    run INTEGER NOT NULL,  -- the one that last replaced the catalog
    json TEXT NOT NULL
);
INSERT INTO "sites" VALUES('shop',1,'{"format_version":1,"title":"shop.example","security":{"authorization_header":{"kind":"api_key","location":"header","key":"authorization"},"bearer":{"kind":"bearer","location":"header","key":"Authorization","prefix":"Bearer"}},"sign_in":{"operation":"login","username":"/username","password":"/password","tokens":[{"location":"body","key":"/accessToken","scheme":"bearer"}]}}');
CREATE INDEX runs_by_site ON runs (site, id);
CREATE INDEX parameters_by_site ON parameters (site, operation);
CREATE INDEX error_codes_by_site ON error_codes (site, code);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('runs',2);
COMMIT;
PRAGMA user_version = 1;
