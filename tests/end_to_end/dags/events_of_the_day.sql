-- Saved the way an editor leaves it.
SELECT * FROM events WHERE day = '{{ ds }}';
