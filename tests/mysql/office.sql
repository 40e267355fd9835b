CREATE TABLE notes (
  id int unsigned AUTO_INCREMENT PRIMARY KEY,
  author varchar(20) CHARACTER SET latin1 NOT NULL,
  title varchar(60) NOT NULL,
  pinned tinyint(1) NOT NULL DEFAULT 0,
  urgency enum('low', 'high', 'at once') NOT NULL DEFAULT 'low',
  score float,
  price decimal(30, 2),
  done_at datetime,
  above int unsigned,
  secret varchar(20),
  UNIQUE one_title (author, title),
  FOREIGN KEY (above) REFERENCES notes (id) ON DELETE CASCADE
);
CREATE TABLE comments (
  id char(36) NOT NULL DEFAULT (uuid()) PRIMARY KEY,
  note_id int unsigned NOT NULL,
  `text` text,
  FOREIGN KEY (note_id) REFERENCES notes (id) ON DELETE CASCADE
);
CREATE TABLE votes (comment char(36) PRIMARY KEY, FOREIGN KEY (comment) REFERENCES comments (id) ON DELETE CASCADE);
CREATE TABLE `Members` (team int NOT NULL, `user` varchar(20) NOT NULL, role varchar(10), PRIMARY KEY (team, `user`));
CREATE TABLE visits (id int PRIMARY KEY, day date NOT NULL, flag tinyint(1), extra json) ENGINE = MyISAM;
CREATE VIEW titles AS SELECT author, title FROM notes;

INSERT INTO notes (id, author, title, urgency, score, price, above) VALUES
  (1, 'ann', 'Café crème', 'at once', 1.1, 1234567890123456789012345678.91, NULL),
  (2, 'ann', 'Straße', 'high', 1.1, NULL, 1),
  (3, 'ANN', 'Shouting', 'low', NULL, NULL, NULL),
  (4, 'ánn', 'Accented', 'low', NULL, NULL, NULL),
  (5, 'ann ', 'Padded', 'low', NULL, NULL, NULL),
  (6, 'ann', 'Holds another''s', 'low', NULL, 0.1, NULL),
  (7, 'ann', 'Middle', 'low', 0.3, NULL, 6),
  (8, 'bob', 'Below', 'low', NULL, NULL, 7);
INSERT INTO comments (note_id, `text`) VALUES (1, 'mine'), (3, 'theirs');
INSERT INTO `Members` VALUES (1, 'ann', 'admin'), (2, 'ANN', 'admin'), (3, 'ann ', 'admin'), (1, 'bob', NULL);
INSERT INTO visits VALUES (1, '0000-00-00', 2, '{"a": [1, 0.5]}');
