-- Keeps its number for the databases that got triggers from it. A remote D1 may refuse a migration that makes one.
SELECT 1;
