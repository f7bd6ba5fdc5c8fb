"""The fitting methods. Each turns a prior and likelihood terms into samples."""
