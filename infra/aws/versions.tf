terraform {
  required_version = ">= 1.8"

  required_providers {
    aws        = { source = "hashicorp/aws", version = "~> 6.0" }
    helm       = { source = "hashicorp/helm", version = "~> 3.0" }
    kubernetes = { source = "hashicorp/kubernetes", version = "~> 3.0" }
  }
}

provider "aws" {
  region = var.region

  default_tags {
    tags = { project = var.name }
  }
}

locals {
  authority = base64decode(aws_eks_cluster.this.certificate_authority[0].data)

  # A token lasts 15 minutes, less than the first apply, so it is fetched at each use.
  sign_in = {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--region", var.region, "--cluster-name", aws_eks_cluster.this.name]
  }
}

provider "kubernetes" {
  host                   = aws_eks_cluster.this.endpoint
  cluster_ca_certificate = local.authority

  exec {
    api_version = local.sign_in.api_version
    command     = local.sign_in.command
    args        = local.sign_in.args
  }
}

provider "helm" {
  kubernetes = {
    host                   = aws_eks_cluster.this.endpoint
    cluster_ca_certificate = local.authority
    exec                   = local.sign_in
  }
}
