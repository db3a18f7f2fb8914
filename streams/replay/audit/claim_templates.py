"""Has a ResourceClaimTemplate judged as the claims that would be made from it."""

from streams.replay.audit.dump import Json, in_a_namespace, name_of, objects_in, part, text_of

_KIND = "ResourceClaimTemplate"


class ClaimTemplates:
    def __init__(self, objects: list[Json]) -> None:
        self._templates = {in_a_namespace(name_of(each)): each for each in objects if each["kind"] == _KIND}

    def claims(self) -> list[Json]:
        """One for each template."""
        return [
            {
                "kind": "ResourceClaim",
                "metadata": {"namespace": name.namespace, "name": _claim_name(name.name)},
                "spec": part(template, "spec", "spec"),
            }
            for name, template in self._templates.items()
        ]

    def using_them(self, pod: Json) -> Json:
        """The pod, with those claims in place of its own."""
        spec, pod_name = part(pod, "spec"), in_a_namespace(name_of(pod))

        def resolved(entry: Json) -> Json:
            name = text_of(entry.get("resourceClaimTemplateName"))
            is_known = pod_name._replace(kind=_KIND, name=name) in self._templates
            return {"name": entry.get("name"), "resourceClaimName": _claim_name(name)} if is_known else entry

        entries = list(map(resolved, objects_in(spec.get("resourceClaims"))))
        return pod | {"spec": spec | {"resourceClaims": entries}} if entries else pod


def _claim_name(template_name: str) -> str:
    """No real claim has a colon in its name."""
    return f"template:{template_name[:240]}"
