-- Row-level security does not bind a superuser, so the services get a user of their own. It needs CREATEROLE for the
-- role that reads run under.
\getenv password DATABASE_PASSWORD
CREATE ROLE sessionlog LOGIN CREATEROLE PASSWORD :'password';
CREATE DATABASE sessionlog OWNER sessionlog TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C';
REVOKE CONNECT ON DATABASE sessionlog FROM PUBLIC;
