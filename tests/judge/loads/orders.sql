CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, price REAL, note TEXT);
CREATE INDEX by_customer ON orders(customer);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
INSERT INTO orders SELECT i, printf('customer %d', i * 7919 % 5000), i % 997 * 1.25, json_object('n', i, 'tag', hex(i)) FROM n;
SELECT customer, sum(price), group_concat(note ->> 'tag') FROM orders GROUP BY 1 ORDER BY 2;
SELECT id, rank() OVER (PARTITION BY customer ORDER BY price) FROM orders WHERE note LIKE '%33%';
CREATE VIRTUAL TABLE notes USING fts5(note);
INSERT INTO notes SELECT note FROM orders;
SELECT count(*) FROM notes WHERE notes MATCH '31*';
