"""Keep PostgreSQL's default privileges from opening a spec's tables to the public.

Supabase, Neon's Data API and other PostgREST set-ups grant each new table to the roles that web requests run as, and
rely on row-level security, which these tables don't have. Grants to the roles that programs log in with are kept.
"""

# PUBLIC, the usual names, and any role whose rights no login has without SET ROLE.
PUBLIC_ROLES = """
    SELECT granted.grantee FROM pg_default_acl AS defaults, aclexplode(defaults.defaclacl) AS granted
    LEFT JOIN pg_roles AS grantee ON grantee.oid = granted.grantee
    WHERE defaults.defaclobjtype = 'r' AND pg_has_role(defaults.defaclrole, 'USAGE')
      AND defaults.defaclnamespace IN (0, to_regnamespace(quote_ident(current_schema())))
      AND (granted.grantee = 0 OR grantee.oid <> defaults.defaclrole AND grantee.rolname <> current_user AND (
        grantee.rolname IN ('anon', 'anonymous', 'authenticated', 'web_anon')
        OR NOT (grantee.rolcanlogin OR grantee.rolbypassrls OR EXISTS (
          SELECT FROM pg_roles AS login
          WHERE login.rolcanlogin AND NOT login.rolsuper AND login.oid <> defaults.defaclrole
            AND pg_has_role(login.oid, grantee.oid, 'USAGE')))))
"""
# A table with row-level security has been opened on purpose.
OPEN_TABLES = f"""
    SELECT relname::text FROM pg_class, aclexplode(relacl) AS held
    WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND NOT relrowsecurity
      AND pg_has_role(relowner, 'USAGE') AND held.grantee <> relowner AND held.grantee IN ({PUBLIC_ROLES})
"""
