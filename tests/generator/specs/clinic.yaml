# Rules of other kinds than the shipped ones: joins, negations, ranks, claims, times, and a flag in the caller's own row.
spec: 1
name: clinic
caller: {roles: roles, wards: wards, clearance: clearance, email: email}
tables:
  staff:
    access: {read: 'id = :caller.id OR active'}
    columns:
      id: {type: string, key: true}
      ward: {type: integer}
      active: {type: boolean}
      is_chief: {type: boolean, default: false}
  groups:
    access: {read: 'EXISTS (SELECT 1 FROM seats s WHERE s.group_id = groups.id AND s.person = :caller.id)'}
    columns: {id: {type: integer, key: true}, rank: {type: integer}, name: {type: string}}
  seats:
    owner: person
    columns: {id: {type: integer, key: true}, person: {type: string}, group_id: {references: groups}}
  patients:
    access:
      read: >-
        (ward IN (:caller.wards) OR ward = (SELECT ward FROM staff WHERE id = :caller.id AND active)
          OR 'auditor' IN (:caller.roles) AND :caller.clearance >= 3)
        AND NOT EXISTS (SELECT 1 FROM bars WHERE bars.patient_id = patients.id AND bars.person = :caller.id)
      insert: ward IN (:caller.wards) AND secrecy BETWEEN 1 AND 3
      update:
        using: EXISTS (SELECT 1 FROM staff WHERE id = :caller.id AND is_chief) OR doctor = :caller.id
        check: secrecy <= :caller.clearance
      delete: doctor = :caller.id AND left_at < now() - interval '30 days'
    columns:
      id: {type: integer, key: true}
      name: {type: string}
      ward: {type: integer}
      secrecy: {type: integer}
      doctor: {type: string, nullable: true}
      left_at: {type: string, format: date-time, nullable: true}
  bars:
    access: {read: 'person = :caller.id'}
    columns: {patient_id: {references: patients, key: true, on_delete: cascade}, person: {type: string, key: true}}
  charts:
    access:
      read: >-
        can_read(patients, patient_id) AND state IN ('draft', 'signed')
        OR id IN (
          SELECT h.chart_id FROM shares h JOIN groups g ON g.id = h.group_id JOIN seats s ON s.group_id = g.id
          WHERE s.person = :caller.id AND g.rank >= h.least_rank AND (h.ends_at IS NULL OR h.ends_at > now()))
      write: lower(author) = lower(:caller.email) AND state <> 'signed'
    columns:
      id: {type: integer, key: true}
      patient_id: {references: patients, on_delete: cascade}
      author: {type: string}
      state: {type: string, enum: [draft, signed, void]}
      text: {type: string}
  shares:
    access: {read: 'can_read(groups, group_id)'}
    columns:
      chart_id: {references: charts, key: true, on_delete: cascade}
      group_id: {references: groups, key: true}
      least_rank: {type: integer}
      ends_at: {type: string, format: date-time, nullable: true}
tools:
  find_patients:
    description: The patients.
    input: {properties: {skip: {type: integer, minimum: 0, default: 0}}}
    list: {table: patients, page: {offset: $input.skip, limit: 5}}
    returns: {rows: $rows, total: $total}
  admit:
    description: Admit a patient.
    input: {properties: {ward: patients.ward, secrecy: patients.secrecy}, required: [ward, secrecy]}
    create: {table: patients, set: {name: New, ward: $input.ward, secrecy: $input.secrecy}}
  classify:
    description: Set a patient's secrecy.
    input: {properties: {id: patients.id, secrecy: patients.secrecy}, required: [id, secrecy]}
    update: {table: patients, where: {id: $input.id}, set: {secrecy: $input.secrecy}}
  forget:
    description: Delete a patient.
    input: {properties: {id: patients.id}, required: [id]}
    delete: {table: patients, where: {id: $input.id}}
  get_chart:
    description: A chart.
    input: {properties: {id: charts.id}, required: [id]}
    get: {table: charts, where: {id: $input.id}}
  write_chart:
    description: Start a chart.
    input: {properties: {patient: patients.id, author: charts.author, state: charts.state}, required: [patient, author, state]}
    create: {table: charts, set: {patient_id: $input.patient, author: $input.author, state: $input.state, text: New}}
  move_chart:
    description: File a chart under another patient.
    input: {properties: {id: charts.id, patient: patients.id}, required: [id, patient]}
    update: {table: charts, where: {id: $input.id}, set: {patient_id: $input.patient}}
  charts_by_name:
    description: The charts, with their patients' names.
    sql: SELECT c.id, p.name FROM charts c JOIN patients p ON p.id = c.patient_id ORDER BY c.id
  amend_chart:
    description: Change a chart's text.
    sql: UPDATE charts SET text = :text WHERE id = :id
